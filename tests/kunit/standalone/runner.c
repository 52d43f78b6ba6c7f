// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Runs suites without KUnit, and logs what KUnit would. Writing "rows" to a suite's
 * parameter runs the cases that have rows; any other word runs those whose names hold it.
 */
#include <linux/kthread.h>
#include <kfi_standalone.h>

#define CASE_TIMEOUT (600 * HZ)

struct action {
	struct list_head link;
	void (*function)(void *context);
	void *context;
};

struct run {
	struct kunit test;
	const struct kunit_suite *suite;
	const struct kunit_case *test_case;
	struct completion done;
	spinlock_t lock;		/* guards actions */
	/* The newest first. */
	struct list_head actions;
};

static struct run *run_of(struct kunit *test)
{
	return container_of(test, struct run, test);
}

int kunit_add_action(struct kunit *test, void (*function)(void *), void *context)
{
	struct action *action = kmalloc(sizeof(*action), GFP_KERNEL);

	if (!action)
		return -ENOMEM;
	action->function = function;
	action->context = context;
	spin_lock(&run_of(test)->lock);
	list_add(&action->link, &run_of(test)->actions);
	spin_unlock(&run_of(test)->lock);
	return 0;
}
EXPORT_SYMBOL(kunit_add_action);

int kunit_add_action_or_reset(struct kunit *test, void (*function)(void *), void *context)
{
	int ret = kunit_add_action(test, function, context);

	if (ret)
		function(context);
	return ret;
}
EXPORT_SYMBOL(kunit_add_action_or_reset);

/* Runs the newest action that matches, or with no @function the newest of all. */
static bool release(struct run *run, void (*function)(void *), void *context)
{
	struct action *action, taken = {};

	spin_lock(&run->lock);
	list_for_each_entry(action, &run->actions, link) {
		if (function && (action->function != function || action->context != context))
			continue;
		taken = *action;
		list_del(&action->link);
		kfree(action);
		break;
	}
	spin_unlock(&run->lock);
	if (taken.function)
		taken.function(taken.context);
	return taken.function;
}

void kunit_release_action(struct kunit *test, void (*function)(void *), void *context)
{
	release(run_of(test), function, context);
}
EXPORT_SYMBOL(kunit_release_action);

static void free_memory(void *memory)
{
	kfree(memory);
}

void *kunit_kmalloc(struct kunit *test, size_t size, gfp_t gfp)
{
	void *memory = kmalloc(size, gfp);

	return !memory || kunit_add_action_or_reset(test, free_memory, memory) ? NULL : memory;
}
EXPORT_SYMBOL(kunit_kmalloc);

void kunit_report(struct kunit *test, bool fatal, const char *where, const char *wanted,
		  long left, long right, const char *format, ...)
{
	va_list args;
	struct va_format message = { format, &args };

	va_start(args, format);
	pr_err("    # %s: FAILED at %s: %s, with %ld and %ld;%pV\n", test->name, where, wanted,
	       left, right, &message);
	va_end(args);
	WRITE_ONCE(test->status, KUNIT_FAILURE);
	if (fatal)
		kthread_complete_and_exit(&run_of(test)->done, 0);
}
EXPORT_SYMBOL(kunit_report);

static int run_body(void *context)
{
	struct run *run = context;

	if (run->suite->init && run->suite->init(&run->test))
		run->test.status = KUNIT_FAILURE;
	else
		run->test_case->run_case(&run->test);
	kthread_complete_and_exit(&run->done, 0);
}

static int clean_up(void *context)
{
	struct run *run = context;

	if (run->suite->exit)
		run->suite->exit(&run->test);
	while (release(run, NULL, NULL))
		;
	kthread_complete_and_exit(&run->done, 0);
}

/* A failed assertion ends its thread. One that hangs keeps its memory and its module. */
static void in_thread(struct run *run, int (*function)(void *run))
{
	init_completion(&run->done);
	if (IS_ERR(kthread_run(function, run, "kfi_test"))) {
		run->test.status = KUNIT_FAILURE;
		return;
	}
	for (int waits = 1; !wait_for_completion_timeout(&run->done, 10 * HZ); waits++)
		WARN(waits * 10 * HZ == CASE_TIMEOUT, "%s hangs\n", run->test.name);
}

static bool run_once(const struct kunit_suite *suite, const struct kunit_case *test_case,
		     const void *row)
{
	struct run run = {
		.test = { .name = test_case->name, .param_value = row },
		.suite = suite,
		.test_case = test_case,
		.actions = LIST_HEAD_INIT(run.actions),
	};

	spin_lock_init(&run.lock);
	in_thread(&run, run_body);
	in_thread(&run, clean_up);
	return run.test.status == KUNIT_SUCCESS;
}

static bool log_result(int indent, bool passed, int number, const char *name)
{
	pr_info("%*s%s %d %s\n", indent, "", passed ? "ok" : "not ok", number, name);
	return passed;
}

static bool run_case(const struct kunit_suite *suite, const struct kunit_case *test_case)
{
	char desc[KUNIT_PARAM_DESC_SIZE];
	const void *row = NULL;
	bool passed = true;

	if (!test_case->generate_params)
		return run_once(suite, test_case, NULL);
	pr_info("        # Subtest: %s\n", test_case->name);
	for (int number = 1; (row = test_case->generate_params(row, desc)); number++)
		passed &= log_result(8, run_once(suite, test_case, row), number, desc);
	return passed;
}

static bool is_chosen(const struct kunit_case *test_case, const char *choice)
{
	char desc[KUNIT_PARAM_DESC_SIZE];

	if (test_case->generate_params && !test_case->generate_params(NULL, desc))
		return false;
	return strcmp(choice, "rows") ? !!strstr(test_case->name, choice) :
					!!test_case->generate_params;
}

static int run_suite(const char *text, const struct kernel_param *param)
{
	const struct kunit_suite *suite = param->arg;
	const struct kunit_case *test_case;
	char buffer[KUNIT_PARAM_DESC_SIZE];
	int planned = 0, number = 0;
	bool passed = true;
	const char *choice;

	strscpy(buffer, text, sizeof(buffer));
	choice = strim(buffer);
	for (test_case = suite->test_cases; test_case->name; test_case++)
		planned += is_chosen(test_case, choice);
	if (!planned)
		return 0;
	pr_info("    # Subtest: %s\n", suite->name);
	pr_info("    1..%d\n", planned);
	for (test_case = suite->test_cases; test_case->name; test_case++)
		if (is_chosen(test_case, choice))
			passed &= log_result(4, run_case(suite, test_case), ++number,
					     test_case->name);
	log_result(0, passed, 1, suite->name);
	return 0;
}

const struct kernel_param_ops kunit_suite_ops = { .set = run_suite };
EXPORT_SYMBOL(kunit_suite_ops);

MODULE_DESCRIPTION("Runs kfi's suites on a kernel without KUnit");
MODULE_LICENSE("Dual BSD/GPL");

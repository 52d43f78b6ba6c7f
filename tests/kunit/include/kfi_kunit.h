/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* KUnit as the newest kernels have it, on older ones too, and on those that lack it. */
#ifndef _KFI_KUNIT_H
#define _KFI_KUNIT_H

#include <linux/device.h>
#include <kfi_probes.h>

#ifdef KFI_STANDALONE
#include <kfi_standalone.h>
#else
#include <kunit/resource.h>
#include <kunit/test.h>
#endif

/* The parameters of a generator for KUNIT_CASE_PARAM(), and a call of another from within it. */
#ifdef KFI_HAVE_KUNIT_GENERATOR_TEST
#define GENERATOR_PARAMS(prev, desc) struct kunit *test, const void *(prev), char *(desc)
#define NEXT_PARAM(name, prev, desc) name(test, prev, desc)
#else
#define GENERATOR_PARAMS(prev, desc) const void *(prev), char *(desc)
#define NEXT_PARAM(name, prev, desc) name(prev, desc)
#endif

#ifndef KUNIT_ARRAY_PARAM_DESC
#define KUNIT_ARRAY_PARAM_DESC(name, array, member)			\
	static void name##_describe(typeof(array[0]) *row, char *desc)	\
	{								\
		strscpy(desc, (*row).member, KUNIT_PARAM_DESC_SIZE);	\
	}								\
	KUNIT_ARRAY_PARAM(name, array, name##_describe)
#endif

#ifndef KUNIT_CASE_SLOW
#define KUNIT_CASE_SLOW KUNIT_CASE
#endif

#ifndef KUNIT_EXPECT_MEMEQ
#define KUNIT_EXPECT_MEMEQ(test, left, right, size) \
	KUNIT_EXPECT_EQ(test, memcmp(left, right, size), 0)
#endif

#ifndef KUNIT_DEFINE_ACTION_WRAPPER
#define KUNIT_DEFINE_ACTION_WRAPPER(name, function, type)	\
	static void name(void *context)				\
	{							\
		function((type)context);			\
	}
#endif

#if !defined(KFI_STANDALONE) && !defined(KFI_HAVE_KUNIT_ACTIONS)
struct deferred_action {
	struct kunit_resource resource;
	void (*function)(void *context);
	void *context;
};

static inline void run_deferred_action(struct kunit_resource *resource)
{
	struct deferred_action *action = container_of(resource, struct deferred_action, resource);

	action->function(action->context);
}

static inline int kunit_add_action(struct kunit *test, void (*function)(void *), void *context)
{
	struct deferred_action *action = kzalloc(sizeof(*action), GFP_KERNEL);

	if (!action)
		return -ENOMEM;
	action->function = function;
	action->context = context;
	action->resource.should_kfree = true;
	return __kunit_add_resource(test, NULL, run_deferred_action, &action->resource, context);
}

static inline int kunit_add_action_or_reset(struct kunit *test, void (*function)(void *),
					    void *context)
{
	int ret = kunit_add_action(test, function, context);

	if (ret)
		function(context);
	return ret;
}

static inline bool resource_holds(struct kunit *test, struct kunit_resource *resource, void *data)
{
	return resource->data == data;
}

/* Goes by @context alone, which the suites give to one action each. */
static inline void kunit_release_action(struct kunit *test, void (*function)(void *),
					void *context)
{
	kunit_destroy_resource(test, resource_holds, context);
}
#endif

#ifdef KFI_HAVE_KUNIT_DEVICE
#include <kunit/device.h>
#else
static inline void unregister_test_device(void *dev)
{
	root_device_unregister(dev);
}

static inline struct device *kunit_device_register(struct kunit *test, const char *name)
{
	/* No owner: these kernels run the suites before the module is in sysfs. */
	struct device *dev = __root_device_register(name, NULL);

	if (!IS_ERR(dev) && kunit_add_action_or_reset(test, unregister_test_device, dev))
		return ERR_PTR(-ENOMEM);
	return dev;
}
#endif

#endif /* _KFI_KUNIT_H */

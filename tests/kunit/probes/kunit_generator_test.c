// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kunit/test.h>

const void *probe(struct kunit_case *test_case, struct kunit *test);

const void *probe(struct kunit_case *test_case, struct kunit *test)
{
	return test_case->generate_params(test, NULL, NULL);
}

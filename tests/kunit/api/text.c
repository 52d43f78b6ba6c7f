// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Printable forms, and addresses as text. */
#include <kfi_tostr.h>
#include "fixture.h"

static void each_error_has_a_text_of_its_own(struct kunit *test)
{
	const char *unknown = kfi_strerror(9999);

	KUNIT_EXPECT_STREQ(test, kfi_strerror(-ECONNREFUSED), "Connection refused");
	KUNIT_EXPECT_STREQ(test, kfi_strerror(ECONNREFUSED), "Connection refused");
	KUNIT_EXPECT_STREQ(test, kfi_strerror(INT_MIN), unknown);
	for (int err = KFI_ERRNO_OFFSET; err <= KFI_EOVERRUN; err++) {
		KUNIT_EXPECT_STRNEQ(test, kfi_strerror(err), unknown);
		KUNIT_EXPECT_STRNEQ(test, kfi_strerror(err), kfi_strerror(err - 1));
	}
}

static void errors_that_calls_give_have_texts(struct kunit *test)
{
	static const int errors[] = {
		EAFNOSUPPORT, EDESTADDRREQ, EALREADY, EISCONN, ENOBUFS, ENETUNREACH,
		EREMOTEIO, ECANCELED, EMSGSIZE, ENODATA, ENOPROTOOPT, E2BIG,
	};

	for (int i = 0; i < ARRAY_SIZE(errors); i++)
		KUNIT_EXPECT_STRNEQ_MSG(test, kfi_strerror(errors[i]), kfi_strerror(9999),
					"error %d", errors[i]);
}

static void values_print_by_name(struct kunit *test)
{
	static const struct {
		enum kfi_type type;
		u64 value;
		const char *text;
	} values[] = {
		{ KFI_TYPE_FLAGS, KFI_MSG | KFI_SEND, "KFI_MSG|KFI_SEND" },
		{ KFI_TYPE_FLAGS, KFI_RMA | 1, "KFI_RMA|0x1" },
		{ KFI_TYPE_FLAGS, 0, "0" },
		{ KFI_TYPE_ORDER, KFI_ORDER_STRICT, "KFI_ORDER_STRICT" },
		{ KFI_TYPE_MR_MODE, KFI_MR_PROV_KEY, "KFI_MR_PROV_KEY" },
		{ KFI_TYPE_VERSION, KFI_VERSION(1, 7), "1.7" },
		{ KFI_TYPE_TCLASS, KFI_TC_DSCP | 46, "KFI_TC_DSCP|46" },
		{ KFI_TYPE_EVENT, KFI_ROUTE_RESOLVED, "KFI_ROUTE_RESOLVED" },
		{ KFI_TYPE_CLASS, KFI_CLASS_SRX_CTX, "KFI_CLASS_SRX_CTX" },
		{ KFI_TYPE_ATOMIC_OP, KFI_CSWAP, "KFI_CSWAP" },
		{ KFI_TYPE_EP_TYPE, 99, "99" },
	};
	char buf[64];

	for (int i = 0; i < ARRAY_SIZE(values); i++)
		KUNIT_EXPECT_STREQ(test, values[i].text,
				   kfi_tostr(buf, sizeof(buf), values[i].type, values[i].value));
}

static void any_value_fits_the_stated_room(struct kunit *test)
{
	char *buf = fx_zeroed(test->priv, KFI_TOSTR_MAX);

	for (int type = 0; type <= KFI_TYPE_ATOMIC_OP; type++)
		KUNIT_EXPECT_NULL(test, strstr(kfi_tostr(buf, KFI_TOSTR_MAX, type, ~0ULL), "..."));
}

static void text_that_does_not_fit_ends_in_dots(struct kunit *test)
{
	char buf[10];

	KUNIT_EXPECT_STREQ(test, kfi_tostr(buf, sizeof(buf), KFI_TYPE_FLAGS, KFI_MSG | KFI_SEND),
			   "KFI_MS...");
	KUNIT_EXPECT_STREQ(test, kfi_tostr(NULL, 0, KFI_TYPE_FLAGS, KFI_MSG), "");
}

static void info_prints_whole(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	char *buf = fx_zeroed(fx, KFI_TOSTR_INFO_MAX);

	kfi_info_tostr(buf, KFI_TOSTR_INFO_MAX, fx->info);
	KUNIT_EXPECT_NOT_NULL(test, strstr(buf, fx->row->addr));
	KUNIT_EXPECT_NOT_NULL(test, strstr(buf, fx->row->device));
	KUNIT_EXPECT_NOT_NULL(test, strstr(buf, "    type: KFI_EP_MSG\n"));
	KUNIT_EXPECT_NOT_NULL(test, strstr(buf, "    api_version: 1.7\n"));
}

static void names_in_an_info_are_escaped(struct kunit *test)
{
	struct kfi_domain_attr domain = { .name = "a\nb" };
	const struct kfi_info info = { .domain_attr = &domain };
	char buf[64];

	KUNIT_EXPECT_STREQ(test, kfi_info_tostr(buf, sizeof(buf), &info),
			   "kfi_info:\n  domain_attr:\n    name: a\\nb\n");
}

static void addresses_are_read_as_people_type_them(struct kunit *test)
{
	static const char *const pairs[][2] = {
		{ "192.0.2.1", "192.0.2.1:9" },
		{ " 192.0.2.1:7\n", "192.0.2.1:7" },
		{ "2001:DB8::1", "[2001:db8::1]:9" },
		{ "[2001:db8::1]", "[2001:db8::1]:9" },
		{ "\t[2001:db8::1]:65535 ", "[2001:db8::1]:65535" },
		{ "fe80::1%lo", "[fe80::1]:9" },
	};
	struct sockaddr_storage addr;
	char buf[64];

	for (int i = 0; i < ARRAY_SIZE(pairs); i++) {
		KUNIT_ASSERT_EQ_MSG(test, kfi_parse_addr(pairs[i][0], 9, &addr), 0, "%s",
				    pairs[i][0]);
		snprintf(buf, sizeof(buf), "%pISpc", &addr);
		KUNIT_EXPECT_STREQ(test, buf, pairs[i][1]);
	}
}

static void what_is_no_address_is_refused(struct kunit *test)
{
	static const char *const texts[] = {
		NULL, "", " ", "host", "192.0.2", "192.0.2.256", "192.0.2.1:", ":7",
		"192.0.2.1:65536", "192.0.2.1:-1", "192.0.2.1 7", "192.0.2.1\nx",
		"[2001:db8::1", "[2001:db8::1]7", "2001:db8::1::2", "fe80::1%nonesuch",
	};
	struct sockaddr_storage addr;

	for (int i = 0; i < ARRAY_SIZE(texts); i++)
		KUNIT_EXPECT_EQ_MSG(test, kfi_parse_addr(texts[i], 9, &addr), -EINVAL,
				    "text %d", i);
}

static void subnets_hold_their_addresses_and_no_others(struct kunit *test)
{
	static const struct {
		const char *subnet, *inside, *outside;
	} rows[] = {
		{ "192.0.2.0/24", "192.0.2.255:7", "192.0.3.0" },
		{ " 192.0.2.77/25\r\n", "192.0.2.0", "192.0.2.128" },
		{ "192.0.2.1", "::ffff:192.0.2.1", "192.0.2.0" },
		{ "::ffff:192.0.2.0/120", "192.0.2.1", "192.0.3.1" },
		{ "0.0.0.0/0", "255.255.255.255", "::1" },
		{ "::/0", "2001:db8::1", "192.0.2.1" },
		{ "[2001:DB8::]/33", "2001:db8:7fff::1", "2001:db8:8000::" },
		{ "2001:db8::1", "[2001:db8::1]:7", "2001:db8::" },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct sockaddr_storage inside, outside;
		struct kfi_prefix prefix;

		KUNIT_ASSERT_EQ(test, kfi_parse_addr(rows[i].inside, 0, &inside), 0);
		KUNIT_ASSERT_EQ(test, kfi_parse_addr(rows[i].outside, 0, &outside), 0);
		KUNIT_ASSERT_EQ_MSG(test, kfi_prefix_parse(rows[i].subnet, &prefix), 0, "row %d",
				    i);
		KUNIT_EXPECT_TRUE_MSG(test, kfi_prefixes_contain(&prefix, 1, &inside), "row %d", i);
		KUNIT_EXPECT_FALSE_MSG(test, kfi_prefixes_contain(&prefix, 1, &outside), "row %d",
				       i);
	}
}

static void what_is_no_subnet_is_refused(struct kunit *test)
{
	static const char *const texts[] = {
		NULL, "", "/8", "192.0.2.0/", "192.0.2.0/33", "192.0.2.0/+8", "192.0.2.0/8/8",
		"192.0.2/24", "192.0.2.1:7", "2001:db8::/129", "2001:db8::/384", "[2001:db8::/64",
	};
	struct kfi_prefix prefix;

	for (int i = 0; i < ARRAY_SIZE(texts); i++)
		KUNIT_EXPECT_EQ_MSG(test, kfi_prefix_parse(texts[i], &prefix), -EINVAL,
				    "text %d", i);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_error_has_a_text_of_its_own),
	KUNIT_CASE(errors_that_calls_give_have_texts),
	KUNIT_CASE(values_print_by_name),
	KUNIT_CASE(any_value_fits_the_stated_room),
	KUNIT_CASE(text_that_does_not_fit_ends_in_dots),
	FX_CASE(info_prints_whole),
	KUNIT_CASE(names_in_an_info_are_escaped),
	KUNIT_CASE(addresses_are_read_as_people_type_them),
	KUNIT_CASE(what_is_no_address_is_refused),
	KUNIT_CASE(subnets_hold_their_addresses_and_no_others),
	KUNIT_CASE(what_is_no_subnet_is_refused),
	{}
};

FX_SUITE(kfi_api_text, cases);

# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 2400
#
# Shows that each kind of trouble fails a test run.

# run_failing TOTALS SUITE: the run must fail with these totals. Sets $output.
run_failing() {
	if output=$(tests/run --results "$TMP/results" "$2" 2>&1); then
		fail "the run passed: $output"
	fi
	echo "$output"
	expect_eq "$1" "${output##*$'\n'}"
}

# run_failing_file TOTALS LINE...: the same, for a test file made of these lines.
run_failing_file() {
	printf '%s\n' "${@:2}" >"$TMP/fixture.sh"
	run_failing "$1" "$TMP/fixture.sh"
}

test_failing_command_ends_and_fails_its_case() {
	run_failing_file '1 passed, 1 failed, 1 skipped' '# kernels: host' \
		'test_a() { false; true; }' 'test_b() { true; }' 'test_c() { skip why; }'
	expect_match 'FAIL \[host\] fixture: a' "$output"
}

test_results_are_ktap_with_known_failures_counted() {
	local known='1 known failures, 1 known failures that seem fixed'

	run_failing_file "1 passed, 2 failed, 1 skipped, $known" \
		'# kernels: host' 'test_a() { true; }' 'test_b() { fail "why #1"; }' \
		'test_c() { skip why; }' 'test_d() { known_failure old true; }' \
		'test_e() { known_failure gone false; }' \
		'test_f() { known_failure old true; fail besides; }'
	expect_match 'FIXED \[host\] fixture: e .* gone' "$output"
	diff - "$TMP/results" <<-EOF
		KTAP version 1
		1..1
		    KTAP version 1
		    # Subtest: host
		    1..6
		    ok 1 fixture: a
		    # why #1
		    not ok 2 fixture: b
		    ok 3 fixture: c # SKIP why
		    ok 4 fixture: d # XFAIL old
		    ok 5 fixture: e # fixed: gone
		    # besides
		    not ok 6 fixture: f
		not ok 1 host
	EOF
}

test_each_helper_can_fail() {
	run_failing_file '0 passed, 7 failed, 0 skipped' '# kernels: host' \
		'test_eq() { expect_eq a b; }' \
		'test_match() { expect_match a b; }' \
		'test_success() { expect_failure "" true; }' \
		'test_other_failure() { expect_failure a false; }' \
		'test_wait() { wait_for 0 false; }' \
		'test_defer() { defer false; }' \
		'test_subshell() { (fail why) || true; }'
}

test_file_without_cases_fails() {
	run_failing_file '0 passed, 1 failed, 0 skipped' '# kernels: host' 'exit 0'
}

test_missing_result_fails() {
	local tally

	tally=$(printf '%s\n' 1..2 'ok a' 'exit 0' | mawk -f tests/harness/tally.awk)
	expect_match 'FAIL .* results are missing: 1 of 2' "$tally"
}

test_missing_kunit_result_fails() {
	local results

	results=$(printf '%s\n' '    # Subtest: s' '    1..2' '    ok 1 a' 'ok 1 s' |
		mawk -f tests/harness/ktap.awk)
	expect_match 'not ok s: results are missing \(1 of 2\)' "$results"
}

test_known_failure_of_kunit_belongs_to_its_row() {
	local results

	results=$(printf '%s\n' '    # Subtest: s' '    1..1' '        # Subtest: a' \
		'    # a: known failure: XFAIL old' '        ok 1 x' '        ok 2 y' '    ok 1 a' \
		'ok 1 s' | mawk -f tests/harness/ktap.awk)
	expect_eq $'ok s: a: x # XFAIL old\nok s: a: y\n1..2' "$results"
}

test_kernel_warning_fails() {
	run_failing_file '1 passed, 1 failed, 0 skipped' '# kernels: stock-6.1' \
		'test_a() { modprobe faulty warn=1; }'
	expect_match 'FAIL .* status 125: the kernel complained: .*WARNING: .*faulty_init' "$output"
}

# The verdict names the first complaint, which here is the second warning.
test_only_the_allowed_warning_passes() {
	# shellcheck disable=SC2016 # the guest expands it
	run_failing_file '1 passed, 1 failed, 0 skipped' '# kernels: stock-6.1' \
		'# options: --allow-warning faulty_init' \
		'test_a() { modprobe faulty warn=1 warn_on_exit=1' \
		'expect_match "WARNING: .*faulty_init" "$(dmesg)"; }'
	expect_match 'FAIL .* status 125: the kernel complained: .*WARNING: .*faulty_exit' "$output"
}

test_module_that_stays_fails() {
	expect_failure 'failed: a module does not unload' \
		tests/vm/run --kernel stock-6.1 --check-leaks -- modprobe faulty stay=1
}

test_hang_fails() {
	run_failing_file '0 passed, 1 failed, 0 skipped' '# kernels: stock-6.1' '# timeout: 1' \
		'test_a() { sleep infinity; }'
	expect_match 'the command timed out after 1 s' "$output"
}

test_guest_that_dies_fails() {
	expect_failure 'stopped without a verdict' \
		tests/vm/run --kernel stock-6.1 -- sh -c 'echo b >/proc/sysrq-trigger'
}

test_failure_in_the_second_guest_fails() {
	# shellcheck disable=SC2016 # the guests expand it
	run_failing_file '1 passed, 2 failed, 0 skipped' '# kernels: stock-6.1' '# guests: 2' \
		'test_a() { ((KFI_GUEST == 1)); }' \
		'test_b() { ((KFI_GUEST == 2)) || barrier alone; }' \
		'device_test_c() { barrier both; busybox ping -c 1 -W 60 "$PEER"; }'
	expect_match "guest 2 finished without reaching 'alone'" "$output"
}

# One boot of the slow kernel shows both: two failures are KUnit's, the third the leak.
test_failing_kunit_case_and_leak_fail() {
	run_failing '3 passed, 3 failed, 1 skipped' faulty_test
	expect_match 'FAIL \[debug\] faulty: fails' "$output"
	expect_match 'FAIL \[debug\] faulty: is_odd: two' "$output"
	expect_match 'passes_but_leaks \[faulty_test.ko\].*kmemleak found a leak' "$output"
}

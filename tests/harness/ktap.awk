# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Flattens KUnit's nested KTAP to one result for each case, or for each row of a
# parameterised case. Suites are indented by 0, cases by 4 and rows by 8. What else
# the kernel logged is shown with the next result, if that is a failure.

function result(passed, name)
{
	print (passed ? "ok " name directive : "not ok " name)
	if (!passed)
		printf "%s", messages
	messages = directive = ""
	results++
	suite_failures += !passed
}

function end_suite(passed)
{
	if (!planned || cases != planned)
		result(0, suite ": results are missing (" cases " of " planned ")")
	else if (!passed && !suite_failures)
		result(0, suite)
	suite = ""
}

{
	indent = match($0, /[^ ]/) - 1
	text = substr($0, indent + 1)
}

indent < 0 || text ~ /^KTAP version/ || indent == 0 && text ~ /^1\.\./ { next }

sub(/^Bail out! /, "", text) {
	result(0, text)
	next
}

indent == 4 && sub(/^# Subtest: /, "", text) {
	if (suite != "")
		end_suite(0)
	suite = text
	planned = cases = rows = suite_failures = 0
	messages = ""
	next
}

indent == 8 && sub(/^# Subtest: /, "", text) {
	parent = text
	next
}

indent == 4 && sub(/^1\.\./, "", text) {
	planned = text + 0
	next
}

# From fx_known_failure().
sub(/^# [a-z0-9_]+: known failure: /, "", text) {
	directive = " # " text
	next
}

text ~ /^(not )?ok [0-9]+/ {
	passed = text ~ /^ok/
	sub(/^(not )?ok [0-9]+ ?/, "", text)
	if (indent == 8) {
		result(passed, suite ": " parent ": " text)
		rows++
		row_failures += !passed
	} else if (indent == 4) {
		if (!rows || !passed && !row_failures)
			result(passed, suite ": " text)
		cases++
		rows = row_failures = 0
	} else {
		end_suite(passed)
	}
	next
}

{ messages = messages "#   " text "\n" }

END {
	if (suite != "")
		end_suite(0)
	print "1.." results + 0
}

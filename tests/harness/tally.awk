# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Passes on the results of one job, and adds a failure if it ended badly or if some
# are missing. The last line of input is "exit STATUS [CAUSE]".
# Variables: job, its name; wanted_plans, how many plans it must announce.

/^1\.\.[0-9]+$/ {
	count = substr($0, 4) + 0
	planned += count
	plans += count > 0
	next
}

/^exit [0-9]+( |$)/ {
	status = $2
	sub(/^exit [0-9]+ ?/, "")
	cause = $0 == "" ? "" : ": " $0
	next
}

sub(/^ok /, "") {
	results++
	word = / # SKIP/ ? "skip" : / # XFAIL / ? "known" : / # XPASS / ? "FIXED" : "pass"
	print word " [" job "] " $0
	next
}

sub(/^not ok /, "") {
	results++
	print "FAIL [" job "] " $0
	next
}

{ print "     [" job "] " $0 }

END {
	if (status != "0")
		print "FAIL [" job "] ended with status " status cause
	else if (plans < wanted_plans)
		print "FAIL [" job "] a suite is unknown, or has no tests"
	else if (results < planned)
		print "FAIL [" job "] results are missing: " results + 0 " of " planned
}

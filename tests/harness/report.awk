# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Turns the results that tally.awk printed, job after job, into one KTAP document with
# a subtest for each kernel.

function add(job, text)
{
	if (!(job in body))
		jobs[++job_count] = job
	body[job] = body[job] "    " text "\n"
}

# KTAP has a test's messages ahead of its result, and tally.awk behind.
function flush_result()
{
	if (pending != "")
		add(pending_job, pending)
	pending = ""
}

{
	word = $1
	job = text = $0
	sub(/^[^[]*\[/, "", job)
	sub(/\].*/, "", job)
	sub(/^[^]]*\] /, "", text)
}

/^ / {
	sub(/^# */, "", text)
	add(job, "# " text)
	next
}

{
	flush_result()
	directive = ""
	if (word != "FAIL" && match(text, / # (SKIP|XFAIL|XPASS)/)) {
		directive = substr(text, RSTART)
		text = substr(text, 1, RSTART - 1)
		# KTAP has no directive for a failure that did not come.
		sub(/XPASS/, "fixed:", directive)
	}
	# A name is the same in each run, and a # would end it.
	sub(/ \([0-9]+ s\)$/, "", text)
	gsub(/#/, "no. ", text)
	failed[job] += word == "FAIL"
	pending_job = job
	pending = (word == "FAIL" ? "not ok " : "ok ") (++count[job]) " " text directive
}

END {
	flush_result()
	print "KTAP version 1"
	print "1.." job_count + 0
	for (i = 1; i <= job_count; i++) {
		job = jobs[i]
		printf "    KTAP version 1\n    # Subtest: %s\n    1..%d\n", job, count[job]
		printf "%s%s %d %s\n", body[job], failed[job] ? "not ok" : "ok", i, job
	}
}

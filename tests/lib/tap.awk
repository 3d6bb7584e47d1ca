# Labels one suite's TAP stream as it arrives, and appends "PASSED FAILED SKIPPED" to the file `counts`.
# The last line of input is "exit STATUS". A suite that ends badly, or runs other than the number of
# tests that it planned, gains a failure. Failures are also appended to the file `failures`, each with the
# start of its explanation, since the end of a long run may be all that a reader has.
function show(line) {
	printf "%-12s %s\n", label, line
	fflush()
}

function fail(line) {
	failed++
	show(line)
	repeat(line)
	explaining = 12
}

function repeat(line) {
	report = report sprintf("%-12s %.240s\n", label, line)
}

/^(ok |1\.\.)/ { explaining = 0 }
/^1\.\.[0-9]+$/ { planned += substr($0, 4); plans++; next }
/^ok .*# (skip|SKIP)/ { skipped++; show($0); next }
/^ok / { passed++; show($0); next }
/^not ok / { fail($0); next }
/^exit [0-9]+$/ { status = $2; next }
/^(# ok - .*)?$/ { next }
explaining-- > 0 { repeat($0) }
{ show($0) }

END {
	ran = passed + failed + skipped
	if (!plans || ran != planned)
		fail("not ok - ran " ran " of " (plans ? planned : "an unknown number of") " tests (exit status " status ")")
	else if (status != "0" && !failed)
		fail("not ok - exit status " status)
	printf "%s", report >>failures
	print passed + 0, failed + 0, skipped + 0 >>counts
}

//go:build linux

package main

import "fmt"

// targets lists what hostlink promises about speed and cost.
func targets(sc scale) []table {
	near, far := route{}, route{far: true}
	bulk, huge, files, links, runs := sc.of(256*mib), sc.of(512*mib), sc.of(1000), sc.of(500), sc.of(200)
	ofBulk, ofHuge, ofFiles := " of "+byteCount(bulk), " of "+byteCount(huge), fmt.Sprintf(" of %d files of 4 KiB", files)
	withRuns := fmt.Sprintf(" with %d runs", runs)
	millis, speed, mb, kb := unit{}, rate(bulk), megabytes(), kilobytes()

	return []table{
		{"Beside OpenSSH", besidePeers(), []row{
			{"`host_run`, warm, far", 21, millis, warmRun(far, 1), fasterBy(1.9)},
			{"`host_run`, warm, near", 201, millis, warmRun(near, 1), fasterBy(2)},
			{"`host_run`, 10 with no pause, far", 3, millis, warmRun(far, 10), goal{}},
			{"`host_run`, 100 with no pause, near", 7, millis, warmRun(near, 100), goal{}},
			{"`uname -s`, paused, near", 21, millis, paused(uname(near)), fasterBy(3.5)},
			{"`host_run` with `env` and `stdin`, paused, far", 11, millis, paused(runWith(far, extras{env: true, stdin: true})), fasterBy(2.7)},
			{"`host_run` with a sudo password, paused, far", 11, millis, paused(runWith(far, extras{sudo: true})), fasterBy(3)},
			{"`host_run` with a sudo password, paused, near", 21, millis, paused(runWith(near, extras{sudo: true})), fasterBy(5)},
			{fmt.Sprintf("`host_run` on %d hosts, far", sc.of(32)), 11, millis, manyHosts(far, sc.of(32)), fasterBy(2)},
			{"start, connect and first command, far", 5, millis, coldRun(far), fasterBy(1.1)},
			{"start, connect and first command, near", 11, millis, coldRun(near), fasterBy(1.5)},
			{"`host_read` of 4 KiB, far", 21, millis, smallRead(far), fasterBy(1.8)},
			{"`host_write` of 4 KiB, far", 21, millis, smallWrite(far, 1), fasterBy(2)},
			{"`host_write` of 4 KiB, 10 with no pause, far", 3, millis, smallWrite(far, 10), goal{}},
			{"`host_get`" + ofBulk + ", far", 3, speed, fileCopy(far, get, bulk), fasterBy(2)},
			{"`host_put`" + ofBulk + ", far", 3, speed, fileCopy(far, put, bulk), fasterBy(2)},
			{"`host_get`" + ofBulk + ", near", 5, speed, fileCopy(near, get, bulk), fasterBy(2)},
			{"`host_put`" + ofBulk + ", near", 5, speed, fileCopy(near, put, bulk), fasterBy(2)},
			{"`host_get`" + ofFiles + ", far", 3, millis, folderCopy(far, get, files), fasterBy(2)},
			{"`host_put`" + ofFiles + ", far", 3, millis, folderCopy(far, put, files), fasterBy(2)},
			{byteCount(bulk) + " printed by a command, near", 5, speed, printed(near, bulk), fasterBy(1)},
			{"output with `--mask-found`, source code", 5, speed, printedWithFinding(sourceCode, bulk), fasterBy(0.7)},
			{"output with `--mask-found`, logs", 5, speed, printedWithFinding(serverLogs, bulk), fasterBy(0.7)},
			{"`mask` on source code, all encodings", 9, rate(bulk / 8), maskedSource(bulk / 8), fasterBy(5)},
		}},
		fileTargets(sc),
		{"HTTP through a forward", besidePeers(), []row{
			{"`forward -L`, a body" + ofBulk + ", near", 5, speed, forwarded("-L", bulk), fasterBy(1)},
			{"`forward -R`, a body" + ofBulk + ", near", 5, speed, forwarded("-R", bulk), fasterBy(1)},
			{"`forward -L`, a connection for 1 KiB, near", 201, millis, forwarded("-L", kib), fasterBy(1)},
			{"`forward -R`, a connection for 1 KiB, near", 201, millis, forwarded("-R", kib), fasterBy(1)},
		}},
		{"Round trips", asCosts("round trips"), append([]row{
			{"`host_run` with sudo, `env` and `stdin`, paused, far", 7, millis, paused(farAndNear(extras{true, true, true})), roundTrips(1)},
		}, smallFileTargets()...)},
		{"Costs", asCosts("result"), []row{
			{"a shell's answer, far", 21, millis, shellAnswer(far), atMost(roundTrip+0.040, millis)},
			{"memory of `hostlink mcp`, idle", 3, mb, idleMemory, atMost(25e6, mb)},
			{"memory at its peak, output" + ofHuge, 1, mb, peakMemory(near, caller.print, huge), atMost(96e6, mb)},
			{"memory at its peak, `host_get`" + ofHuge + ", far", 1, mb, peakMemory(far, copyOf(get, (*scene).file), huge), atMost(96e6, mb)},
			{"memory at its peak, `host_put`" + ofHuge + ", far", 1, mb, peakMemory(far, copyOf(put, (*scene).file), huge), atMost(96e6, mb)},
			{fmt.Sprintf("memory for each of %d idle links", links), 1, kb, linkMemory(links), atMost(1e6, kb)},
			{"size of `tools/list`", 1, kb, toolList, atMost(12e3, kb)},
		}},
		{"The gateway", asCosts("result"), []row{
			{"gateway" + withRuns + " open, one `host_run`", 301, millis, gatewayCall(runs), addsUnder(0.001)},
			{"gateway" + withRuns + " calling at once, each `host_run`", 3, millis, gatewayCrowd(runs), addsUnder(0.001)},
		}},
	}
}

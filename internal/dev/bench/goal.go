//go:build linux

package main

import (
	"fmt"
	"math"
)

// roundTrip is the far link's, in seconds.
const roundTrip = 0.050

// A goal is a row's target. It judges the figures in the order of the sides.
type goal struct {
	text  string
	judge func([]figure) (result string, met bool)
}

// fasterBy sets the first side against the second.
func fasterBy(factor float64) goal {
	return goal{fmt.Sprintf("%gx", factor), func(f []figure) (string, bool) {
		return ratio(f[0], f[1]), f[1].median >= factor*f[0].median
	}}
}

// ratio rounds down, so that a miss never reads as the target.
func ratio(ours, peer figure) string {
	return fmt.Sprintf("%.2fx", math.Floor(100*peer.median/ours.median)/100)
}

// atMost bounds the first side.
func atMost(limit float64, u unit) goal {
	return goal{u.show(limit), func(f []figure) (string, bool) { return u.show(f[0].median), f[0].median <= limit }}
}

// addsUnder bounds how much longer the first side takes than the second.
func addsUnder(limit float64) goal {
	return goal{"+" + unit{}.show(limit), func(f []figure) (string, bool) {
		added := f[0].median - f[1].median
		return fmt.Sprintf("%+.2f ms", added*1000), added < limit
	}}
}

// roundTrips takes the same work far and near. The difference leaves out all
// that the two machines do, sudo's own time included.
func roundTrips(limit int) goal {
	const allowance = 0.2 // for noise
	return goal{fmt.Sprint(limit), func(f []figure) (string, bool) {
		count := (f[0].median - f[1].median) / roundTrip
		return fmt.Sprintf("%.1f", count), count <= float64(limit)+allowance
	}}
}

// linear compares the cost of one unit of work at the last two sizes. The
// allowance is for noise and for caches that the larger size outgrows.
func linear(sizes []int) goal {
	const allowance = 1.5
	return goal{fmt.Sprint(allowance), func(f []figure) (string, bool) {
		last := len(sizes) - 1
		growth := f[last].median / float64(sizes[last]) / (f[last-1].median / float64(sizes[last-1]))
		return fmt.Sprintf("%.2g", growth), growth <= allowance
	}}
}

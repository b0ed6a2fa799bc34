//go:build linux

package main

import (
	"math"
	"slices"
	"time"
)

// A row is one piece of work, done in several ways or at several sizes.
type row struct {
	name   string
	rounds int
	unit   unit // the zero value shows times
	sides  sides
	goal   goal // the zero value sets no target
}

// A side is one way of doing a row's work. It gives seconds or bytes.
type side struct {
	name   string
	sample func() float64
}

// A task prepares its work afresh each time: no side finds a destination that
// another has filled.
type task func() step

// A step is work that is ready. Only do is timed, and the time counts only if
// verify then finds the result right.
type step struct{ do, verify func() }

// timed is the side that does t once.
func timed(name string, t task) side {
	return side{name, func() float64 {
		work := t()
		start := time.Now()
		work.do()
		elapsed := time.Since(start)
		work.verify()
		return elapsed.Seconds()
	}}
}

// repeated is t done count times, atOnce at a time.
func repeated(t task, count, atOnce int) task {
	return func() step {
		steps := make([]step, count)
		for i := range steps {
			steps[i] = t()
		}
		return step{
			do:     func() { together(count, atOnce, func(i int) { steps[i].do() }) },
			verify: func() { together(count, 1, func(i int) { steps[i].verify() }) },
		}
	}
}

// answering is the task of getting want from ask.
func answering(want string, ask func() string) task {
	return func() step {
		var got string
		return step{func() { got = ask() }, func() { expectSame(got, want) }}
	}
}

// A figure is one side's samples, summed up.
type figure struct {
	name              string
	low, median, high float64 // the quartiles
}

// pause lets the side before finish what it does after its answer.
const pause = 5 * time.Millisecond

// measure lets the sides take turns, so that whatever else the machine does falls
// on all of them alike. Of three or more, another one is first in each round; two
// just alternate, so that neither follows itself.
func measure(sides []side, rounds int) []figure {
	samples := make([][]float64, len(sides))
	for round := range rounds {
		for turn := range sides {
			i := turn
			if len(sides) > 2 {
				i = (round + turn) % len(sides)
			}
			time.Sleep(pause)
			samples[i] = append(samples[i], sides[i].sample())
		}
	}
	figures := make([]figure, len(sides))
	for i, values := range samples {
		slices.Sort(values)
		quarter := int(math.Ceil(float64(rounds)/4)) - 1
		median := (values[(rounds-1)/2] + values[rounds/2]) / 2
		figures[i] = figure{sides[i].name, values[quarter], median, values[rounds-1-quarter]}
	}
	return figures
}

// A scale says whether the run is in earnest or only tries the rows.
type scale struct{ quick bool }

// of returns what stands in for a large size or count.
func (s scale) of(size int) int {
	if s.quick {
		return size / 32
	}
	return size
}

func (s scale) rounds(r row) int {
	if s.quick {
		return 1
	}
	return r.rounds
}

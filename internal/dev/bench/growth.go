//go:build linux

package main

import "fmt"

// growing is the row that times work at each size.
func growing(name string, rounds int, z sizes, work func(*scene, int) task) row {
	return z.row(name, rounds, func(s *scene) func(int) task {
		return func(size int) task { return work(s, size) }
	})
}

// cross gives a row for each use in each setting that suits it.
func cross(rounds int, uses []use, settings ...setting) (rows []row) {
	for _, u := range uses {
		for _, t := range settings {
			if u.needs.oneRun && t.door == cli {
				continue
			}
			t.sudo = t.sudo && !u.needs.noSudo
			rows = append(rows, u.sizes.row(fmt.Sprintf("%s, %s", u.name, t), rounds, func(s *scene) func(int) task {
				c := caller{s, s.agent(t.door, t.route), t.content}
				c.sudo = t.sudo
				return func(size int) task { return u.work(c, size) }
			}))
		}
	}
	return rows
}

// row makes a side of each size. They share what setUp starts.
func (z sizes) row(name string, rounds int, setUp func(*scene) func(size int) task) row {
	r := row{name: name, rounds: rounds, sides: func(s *scene) (all []side) {
		work := setUp(s)
		if z.values == nil {
			return []side{timed("", work(0))}
		}
		for _, size := range z.values {
			all = append(all, timed(z.label(size), work(size)))
		}
		return all
	}}
	if z.values != nil {
		r.goal = linear(z.values)
	}
	return r
}

// concurrently turns the size of work into a number of calls at once, of 1 KiB each.
func concurrently(work func(caller, int) task) func(caller, int) task {
	return func(c caller, count int) task { return repeated(work(c, kib), count, count) }
}

// copiedByHand is a person's own copy, which is not masked.
func copiedByHand(d direction) func(*scene, int) task {
	return func(s *scene, size int) task {
		fromDir, toDir := d.ends(s.local, s.remote)
		from := s.file(fromDir, text, size)
		return s.copying(from, toDir, func(to string) { output(s.ctx, s.hostlink(string(d), route{}, from, to)...) })
	}
}

func printedByHand(s *scene, size int) task {
	from := s.file(s.remote, text, size)
	return s.copying(from, s.local, func(to string) { s.into(to, s.hostlink("exec", route{}, "--", "cat", from)...) })
}

// Package console is the person's window on an agent: one [http.Handler] whose pages
// approve calls, follow and stop runs, and replay shells.
//
//	pages := console.New(console.Config{})
//	fmt.Println("http://" + listener.Addr().String() + pages.Link(console.Access{Name: "ann", Runs: runs}))
//	http.Serve(listener, pages)
//
// A person enters by such a one-time link or by a token, and is then known by a cookie.
// Their [Access] decides which pages there are. Everything is embedded and rendered on
// the server, and all that an agent or a server wrote stays text.
package console

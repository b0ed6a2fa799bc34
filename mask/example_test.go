package mask_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
)

func Example() {
	m := mask.New(mask.NewSecret("db.password", "tr0ub4dor&3"))
	w := m.Writer(os.Stdout)
	defer w.Close()

	fmt.Fprint(w, "PASSWORD=tr0ub")
	fmt.Fprintln(w, "4dor&3")
	fmt.Fprintln(w, "postgres://app:tr0ub4dor%263@db/shop")
	fmt.Fprintln(w, "Authorization: Basic YXBwOnRyMHViNGRvciYz")
	// Output:
	// PASSWORD=[masked:db.password]
	// postgres://app:[masked:db.password]@db/shop
	// Authorization: Basic YXBwO[masked:db.password]
}

func ExampleSecret() {
	password := mask.NewSecret("db.password", "tr0ub4dor&3")
	fmt.Printf("%v %#v\n", password, password)
	// Output: [masked:db.password] [masked:db.password]
}

func ExampleFinder() {
	finder := mask.NewFinder()
	m := mask.New().WithFinder(finder, mask.Source{Name: "web", Place: "/srv/shop/.env"})

	text := m.String("DB_USER=shop\nDB_PASSWORD=tr0ub4dor&3\n")
	placeholder := mask.FoundPlaceholders(text)[0] // such as [masked:password.1.run-k7f2xq]
	fmt.Print(strings.Replace(text, placeholder, "...", 1))

	found, _ := finder.Lookup(placeholder)
	fmt.Println(found.Secret.Reveal(), "is from", found.Places["web"])
	// Output:
	// DB_USER=shop
	// DB_PASSWORD=...
	// tr0ub4dor&3 is from /srv/shop/.env
}

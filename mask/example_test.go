package mask_test

import (
	"fmt"
	"os"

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

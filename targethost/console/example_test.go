package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func Example() {
	pages := console.New(console.Config{})
	link := "http://localhost" + pages.Link(console.Access{Name: "ann"})

	for range 2 {
		response := httptest.NewRecorder()
		pages.ServeHTTP(response, httptest.NewRequest(http.MethodGet, link, nil))
		fmt.Println("let in:", len(response.Result().Cookies()) > 0)
	}
	// Output:
	// let in: true
	// let in: false
}

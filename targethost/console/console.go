package console

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

const (
	// maxForm bounds a request's body. The largest holds a private key.
	maxForm = 256 << 10

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
)

// A Config says where a console is served, and who may enter. The zero value is for
// loopback, with entry by [Console.Link] alone.
type Config struct {
	// Path is where it is mounted, such as "/console". Requests must keep that prefix.
	Path string
	// Host says whether it is served under a name. Localhost and loopback addresses
	// need no word; with nil, every other name is refused.
	Host func(name string) bool
	// Token returns what a token's holder may reach. It must fail for an agent's token.
	// With nil, the console asks for none.
	Token func(ctx context.Context, token mask.Secret) (Access, error)
}

// A Console serves the pages. It starts no goroutine, and is safe for concurrent use.
type Console struct {
	config   Config
	areas    []area
	views    views
	mux      *http.ServeMux
	origins  http.CrossOriginProtection
	links    expiring[Access]
	sessions expiring[*session]
}

// New returns a console that nobody has entered.
func New(config Config) *Console {
	c := &Console{config: config, areas: areas(), views: parseViews(), mux: http.NewServeMux()}
	c.mux.HandleFunc("GET /static/{file}", serveStatic)
	c.mux.HandleFunc("GET /{$}", c.outside(showEntry))
	c.mux.HandleFunc("POST /enter", c.outside(enterByToken))
	c.mux.HandleFunc("GET /enter/{link}", c.outside(enterByLink))
	c.mux.HandleFunc("/", c.outside(noSuchPage))

	c.handle(area{routes: map[string]route{
		"GET /{$}": showFirstArea, "GET /status": showStatus, "POST /leave": leave, "GET /": noSuchPage,
	}})
	for _, area := range c.areas {
		c.handle(area)
	}
	return c
}

// ServeHTTP refuses other hosts and origins, and serves the rest.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy":      contentPolicy,
		"Cross-Origin-Opener-Policy":   "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin",
		"Referrer-Policy":              "same-origin", // a page's path is part of the secret
		"X-Content-Type-Options":       "nosniff",
		"Cache-Control":                "no-store",
	} {
		w.Header().Set(name, value)
	}
	switch {
	case !c.serves(r.Host):
		http.Error(w, "The console is not served under this name.", http.StatusMisdirectedRequest)
	case c.origins.Check(r) != nil:
		http.Error(w, "The console takes requests only from its own pages.", http.StatusForbidden)
	case r.URL.Path == c.config.Path:
		http.Redirect(w, r, c.config.Path+"/", http.StatusSeeOther)
	default:
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		http.StripPrefix(c.config.Path, c.mux).ServeHTTP(w, r)
	}
}

// serves keeps out a page whose own name has been made to resolve to this computer.
func (c *Console) serves(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback() || c.config.Host != nil && c.config.Host(name)
}

func noSuchPage(*visit) error {
	return fault.NotFound.Errorf("there is no such page").Next("Check the address")
}

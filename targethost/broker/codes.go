package broker

import (
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
)

const codeLifetime = 5 * time.Minute

// codes are the one-use codes that are out. They never reach the disk, so a
// restart voids them.
type codes struct {
	mu  sync.Mutex
	out map[string]issuedCode // by project, person and action
}

type issuedCode struct {
	digest  string
	expires time.Time
}

func (c *codes) issue(caller Caller, action string) Notice {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out == nil {
		c.out = map[string]issuedCode{}
	}
	now, code := time.Now(), rand.Text()[:10] // 50 bits, against one guess
	maps.DeleteFunc(c.out, func(_ string, old issuedCode) bool { return now.After(old.expires) })
	c.out[digest(caller.Project, caller.Name, action)] = issuedCode{digest(code), now.Add(codeLifetime)}
	return Notice{Project: caller.Project, Person: caller.Name, Action: action, Code: mask.NewSecret("code", code)}
}

// redeem uses up the caller's code for action, and reports whether typed was it.
func (c *codes) redeem(caller Caller, action, typed string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := digest(caller.Project, caller.Name, action)
	issued := c.out[key]
	delete(c.out, key)
	given := digest(strings.ToUpper(strings.TrimSpace(typed)))
	return time.Now().Before(issued.expires) && subtle.ConstantTimeCompare([]byte(given), []byte(issued.digest)) == 1
}

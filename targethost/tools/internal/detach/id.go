package detach

import (
	"crypto/rand"
	"regexp"
	"strings"
)

// An ID names a job, and says which account keeps it. As text it is "job-NAME", with "@USER" behind it
// if the job runs through sudo.
type ID struct{ name, user string }

var idForm = regexp.MustCompile(`^(job-[a-z2-7]{8})(?:@(\S+))?$`)

// NewID returns the id for a new job that runs as user. An empty user is the account that has signed in.
func NewID(user string) ID { return ID{"job-" + strings.ToLower(rand.Text()[:8]), user} }

// ParseID reads what [ID.String] wrote, and reports whether text is such an id.
func ParseID(text string) (ID, bool) {
	parts := idForm.FindStringSubmatch(text)
	if parts == nil {
		return ID{}, false
	}
	return ID{parts[1], parts[2]}, true
}

// User returns the account that the job runs as through sudo, or "".
func (id ID) User() string { return id.user }

func (id ID) String() string {
	if id.user == "" {
		return id.name
	}
	return id.name + "@" + id.user
}

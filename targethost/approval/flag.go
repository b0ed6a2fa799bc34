package approval

import "strings"

// ParseAsk adds up the values of a flag such as --ask. Each is a list for
// [ParseClasses], for the whole run or, after ID=, for one host. An empty list is
// refused, so that an unset variable cannot turn asking off, and no error quotes
// a value.
func ParseAsk(values []string) (all Classes, byHost map[string]Classes, err error) {
	byHost = map[string]Classes{}
	for _, value := range values {
		id, list, named := strings.Cut(value, "=")
		if !named {
			list = value
		}
		classes, err := ParseClasses(list)
		switch {
		case err != nil, strings.TrimSpace(list) == "":
			return 0, nil, ErrBadArguments.Errorf("one of the calls to ask about is no class of call").
				Next("Give read, write or destructive, separated by commas, or all, or none")
		case named:
			byHost[id] |= classes
		default:
			all |= classes
		}
	}
	return all, byHost, nil
}

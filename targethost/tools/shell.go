package tools

// shells is a set's open shells. Its zero value has none.
type shells struct{}

func shellTools() []tool { return nil }

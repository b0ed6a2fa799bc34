package tools

func fileTools() []tool { return nil }

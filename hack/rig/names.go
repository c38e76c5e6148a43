package rig

import "encoding/json"

// ToolNames are those of the upstream's list of that size. The first is echo.
func ToolNames(size int) (names []string) {
	var tools []struct{ Name string }
	_ = json.Unmarshal([]byte("["+toolList(size)+"]"), &tools) // the list is this package's own
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

package upstream

// RemoveHeader takes a header off the request, such as one of the source's own.
func (e *Exchange) RemoveHeader(name string) { e.request.Header.Del(name) }

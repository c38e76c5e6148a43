package dashboard

import (
	"cmp"
	"slices"

	"github.com/grantway/grantway/runtime/fault"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/tooldef"
)

// serverRow leaves the source out, since that holds secrets.
type serverRow struct {
	Name, Kind string
	*policy.Status
}

func newServerRow(server *policy.Server) serverRow {
	row := serverRow{Name: server.Name, Status: server.Status}
	switch source := server.Source; {
	case source == nil:
	case source.Hosted != nil:
		row.Kind = "Hosted"
	case source.OpenAPI != nil:
		row.Kind = "OpenAPI"
	case source.SQL != nil:
		row.Kind = "SQL"
	case source.Model != nil:
		row.Kind = "Model"
	default:
		row.Kind = "Remote"
	}
	return row
}

type toolRow struct {
	*policy.Tool
	Description string
}

func newToolRow(tool *policy.Tool) toolRow {
	return toolRow{tool, tool.Describe(tooldef.Style{}).Text("description")}
}

func (v *visit) showServers() error {
	var page struct {
		Servers []serverRow
		Pager   pager
	}
	for _, server := range v.State.Servers {
		page.Servers = append(page.Servers, newServerRow(server))
	}
	slices.SortFunc(page.Servers, func(a, b serverRow) int { return cmp.Compare(a.Name, b.Name) })
	ready := func(row serverRow) bool { return row.Ready() }
	page.Servers = slices.Concat(slices.DeleteFunc(slices.Clone(page.Servers), ready), filtered(page.Servers, ready))
	page.Servers, page.Pager = paginate(v, "page", "server", page.Servers, pageSize)
	return v.show("servers", "Servers", page)
}

func (v *visit) showServer() error {
	name := v.HTTP.PathValue("name")
	at := slices.IndexFunc(v.State.Servers, func(server *policy.Server) bool { return server.Name == name })
	if at < 0 {
		return fault.New(fault.NotFound, "There is no server %.100q.", name)
	}
	page := struct {
		serverRow
		Listed []toolRow
		Pager  pager
	}{serverRow: newServerRow(v.State.Servers[at])}

	wanted := v.search("q")
	tools := filtered(v.State.Tools(), func(tool *policy.Tool) bool { return tool.Server == name && wanted(tool.Name, tool.Permission) })
	tools, page.Pager = paginate(v, "page", "tool", tools, pageSize)
	for _, tool := range tools {
		page.Listed = append(page.Listed, newToolRow(tool))
	}
	return v.show("server", name, page)
}

package gateway

import "github.com/grantway/grantway/runtime/frontend"

func (g *gateway) mountDashboard(*frontend.Edge) {}

package gateway

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
)

// giveBirths does for resources from files what the API server does for others: they get an age and
// a UID that last through restarts. The older server then keeps a name, and a recreated Agent inherits nothing.
func (g *gateway) giveBirths(ctx context.Context, resources *policy.Resources) {
	now, births := time.Now().UnixMicro(), map[string]int64{}
	birthOf := func(resource string) int64 {
		births[resource] = cmp.Or(g.births[resource], now)
		return births[resource]
	}
	resources.Servers = born(resources.Servers, v1alpha1.KindMcpServer, birthOf)
	resources.Agents = born(resources.Agents, v1alpha1.KindAgent, birthOf)

	if !maps.Equal(g.births, births) {
		if err := g.store.ChangeBirths(ctx, g.births, births); err != nil {
			g.Log.Error(err, "Can't save the resources' ages")
		}
		g.births = births
	}
}

// born returns copies, since the originals belong to the source.
func born[T any, P interface {
	*T
	metav1.Object
}](objects []P, kind string, birthOf func(string) int64) []P {
	copies := make([]P, len(objects))
	for i, object := range objects {
		birth := birthOf(kind + "/" + object.GetName())
		copies[i] = new(*object)
		copies[i].SetCreationTimestamp(metav1.NewTime(time.UnixMicro(birth)))
		copies[i].SetUID(types.UID(strconv.FormatInt(birth, 10)))
	}
	return copies
}

package gateway

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/grantway/grantway/api/v1alpha1"
	"github.com/grantway/grantway/runtime/policy"
	"github.com/grantway/grantway/runtime/store"
)

// birthsTimeout is the longest that a store in trouble can delay a reload.
const birthsTimeout = 2 * time.Second

// register does for resources from files what the API server does for others: they get an age and a UID
// that all replicas agree on. The older server then keeps a name, and a recreated Agent inherits nothing.
type register struct {
	store  *store.Store
	stored map[string]string
	births map[string]int64
}

// stamp leaves out a new resource until the store has it, since an Agent's keys would not survive a change of UID.
func (r *register) stamp(ctx context.Context, resources *policy.Resources) (err error) {
	present := map[string]string{}
	for _, server := range resources.Servers {
		present[v1alpha1.KindMcpServer+"/"+server.Name] = ""
	}
	for _, agent := range resources.Agents {
		present[v1alpha1.KindAgent+"/"+agent.Name] = tokenWords(agent)
	}
	if r.stored == nil || !maps.Equal(r.stored, present) {
		ctx, cancel := context.WithTimeout(ctx, birthsTimeout+time.Duration(len(present))*time.Millisecond)
		defer cancel()
		var births map[string]int64
		if births, err = r.store.Births(ctx, present); err == nil {
			r.stored, r.births = present, births
		} else {
			r.stored = nil
			maps.DeleteFunc(r.births, func(resource string, _ int64) bool { _, there := present[resource]; return !there })
		}
	}
	resources.Servers = born(resources.Servers, v1alpha1.KindMcpServer, r.births)
	resources.Agents = born(resources.Agents, v1alpha1.KindAgent, r.births)
	return err
}

func tokenWords(agent *v1alpha1.Agent) string {
	var words []string
	for _, token := range agent.Spec.Tokens {
		if ref := token.SecretKeyRef; ref != nil {
			words = append(words, ref.Name+"/"+ref.Key)
		} else {
			words = append(words, strings.ToLower(token.SHA256))
		}
	}
	return strings.Join(words, " ")
}

// born returns copies, since the originals belong to the source.
func born[T any, P interface {
	*T
	metav1.Object
}](objects []P, kind string, births map[string]int64) (copies []P) {
	for _, object := range objects {
		if birth := births[kind+"/"+object.GetName()]; birth != 0 {
			stamped := P(new(*object))
			stamped.SetCreationTimestamp(metav1.NewTime(time.UnixMicro(birth)))
			stamped.SetUID(types.UID(strconv.FormatInt(birth, 10)))
			copies = append(copies, stamped)
		}
	}
	return copies
}

package records

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// Result is what a record comes to, beside its status.
type Result struct {
	Endpoints []v1alpha1.Endpoint
	// Inputs are the observations that were read, sorted.
	Inputs []Input
	// Memory is to be passed to the record's next evaluation.
	Memory Memory
	// Pending is set while an input has been asked for but has not arrived.
	Pending bool
	// Expires, if set, is when time alone changes the result.
	Expires time.Time

	// Timed is set if the Memory holds which tier came first, and so must not be made from half of the members.
	Timed bool

	findings []finding
}

// Observations returns what each cluster was seen to have.
func (r Result) Observations() (observations []v1alpha1.ClusterObservation) {
	for _, f := range r.findings {
		observation := v1alpha1.ClusterObservation{
			Cluster: f.cluster.Name, State: f.cluster.State, Addresses: f.seen.addresses,
		}
		if f.seen.found || (f.cluster.Objects != nil && !f.cluster.Partial && !f.unread) {
			observation.Found = new(f.seen.found)
		}
		if f.seen.endpointsCount {
			observation.ReadyEndpoints = new(f.seen.ready)
		}
		observations = append(observations, observation)
	}
	return observations
}

// evaluation is the state of computing one record once.
type evaluation struct {
	world *World
	// clusters are those that the record selects.
	clusters []*Cluster
	// subject is what the spec looks for.
	subject string
	// awaited counts the inputs met so far that have yet to arrive.
	awaited  int
	policy   v1alpha1.Policy
	previous Memory
	result   Result
	names    nameSet
	// unreadRoutes says why a cluster's routes are not known to be current.
	unreadRoutes string
	// The first hostname whose lookup failed, and the first still under way.
	failedLookup, pendingLookup string
}

func newEvaluation(record metav1.Object, world *World, previous Memory, ttl v1alpha1.TTL, selector *metav1.LabelSelector, policy *v1alpha1.Policy) *evaluation {
	e := &evaluation{world: world, previous: previous, names: newNameSet(record, world, ttl), clusters: selectClusters(world, selector)}
	e.policy = *cmp.Or(policy, &v1alpha1.Policy{})
	e.result.Inputs = append(world.ruleInputs(record.GetNamespace()), Input{Kind: InputClusters})
	return e
}

// parseSelector takes one that validation has seen. Were it bad, to select all is the safe reading.
func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	if parsed, err := metav1.LabelSelectorAsSelector(selector); selector != nil && err == nil {
		return parsed
	}
	return labels.Everything()
}

func selectClusters(world *World, selector *metav1.LabelSelector) (clusters []*Cluster) {
	selected := parseSelector(selector)
	for i := range world.Clusters {
		if cluster := &world.Clusters[i]; selected.Matches(labels.Set(cluster.Labels)) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

func (e *evaluation) read(input Input) {
	e.result.Inputs = append(e.result.Inputs, input)
}

func (e *evaluation) finish(findings []finding) Result {
	e.result.findings, e.result.Timed = findings, e.policy.FailbackAfter.Or(0) > 0
	slices.SortFunc(e.result.Inputs, func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	e.result.Inputs = slices.Clip(slices.Compact(e.result.Inputs))
	e.result.Pending = e.result.Pending || e.awaited > 0
	e.result.Endpoints = e.names.sorted()
	return e.result
}

func sortedSet[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

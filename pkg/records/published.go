package records

import (
	"fmt"
	"reflect"
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
)

// Outcome is what came of publishing a name.
type Outcome struct {
	// Endpoints is the content that the outcome is about; none for a removal.
	Endpoints []v1alpha1.Endpoint
	// Problem is zero if the providers hold that content.
	Problem Problem
}

// Named returns those of some sorted endpoints that have a name.
func Named(endpoints []v1alpha1.Endpoint, name string) []v1alpha1.Endpoint {
	first := sort.Search(len(endpoints), func(i int) bool { return endpoints[i].DNSName >= name })
	end := first
	for end < len(endpoints) && endpoints[end].DNSName == name {
		end++
	}
	if end == first {
		return nil
	}
	return endpoints[first:end:end]
}

// Published sums up the outcomes of the names that an object owns.
func Published(owned []string, endpoints []v1alpha1.Endpoint, outcomes map[string]Outcome) metav1.Condition {
	var first Problem
	var failed, pending []string
	for _, name := range owned {
		switch outcome := outcomes[name]; {
		case !reflect.DeepEqual(outcome.Endpoints, Named(endpoints, name)):
			pending = append(pending, name)
		case outcome.Problem.Reason != "":
			if failed = append(failed, name); len(failed) == 1 {
				first = outcome.Problem
			}
		}
	}
	switch {
	case len(failed) > 1:
		first.Message += "; not published either: " + list(failed[1:])
		fallthrough
	case len(failed) == 1:
		return condition(v1alpha1.ConditionPublished, false, first.Reason, failed[0]+": "+first.Message)
	case len(pending) > 0:
		return metav1.Condition{
			Type: v1alpha1.ConditionPublished, Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonPending,
			Message: "being written: " + list(pending),
		}
	case len(endpoints) == 0:
		return condition(v1alpha1.ConditionPublished, true, v1alpha1.ReasonPublished, "there are no names to publish")
	default:
		return condition(v1alpha1.ConditionPublished, true, v1alpha1.ReasonPublished, "the DNS provider holds every name")
	}
}

// Hold is the removals from one zone that wait to be released.
type Hold struct {
	Provider, Zone string
	// Token releases them.
	Token string
	// Names are sorted.
	Names []string
	// TooMany is set if there are too many. Otherwise another store wrote them.
	TooMany bool
}

// Describe says what is held and why, and gives the command that releases it.
func (h Hold) Describe(namespace, domain string) string {
	why := "they were written from another store, so this one may have lost its data"
	if h.TooMany {
		why = "the removals of ten minutes would exceed 20 names and half of the zone's"
	}
	return fmt.Sprintf("the removal of %d names (%s) from zone %s at provider %s is held, as %s; if it is right, run: kubectl -n %s annotate --overwrite domain %s %s=%s",
		len(h.Names), list(h.Names), h.Zone, h.Provider, why, namespace, domain, v1alpha1.ReleaseDeletionsAnnotation, h.Token)
}

// DeletionsHeld is a Domain's condition, given the holds that concern it.
func DeletionsHeld(domain *v1alpha1.Domain, holds []Hold) metav1.Condition {
	if len(holds) == 0 {
		return condition(v1alpha1.ConditionDeletionsHeld, false, v1alpha1.ReasonNothingHeld, "no removal waits to be released")
	}
	reason, message := v1alpha1.ReasonAnotherStore, holds[0].Describe(domain.Namespace, domain.Name)
	if holds[0].TooMany {
		reason = v1alpha1.ReasonTooManyRemovals
	}
	if len(holds) > 1 {
		message = fmt.Sprintf("(1 of %d holds) %s", len(holds), message)
	}
	return condition(v1alpha1.ConditionDeletionsHeld, true, reason, message)
}

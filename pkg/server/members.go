package server

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcdns/mcdns/pkg/apis/multiclusterdns/v1alpha1"
	"github.com/mcdns/mcdns/pkg/member"
	"github.com/mcdns/mcdns/pkg/view"
)

// registerMembers keeps one MemberCluster for each member. They are stored so
// that their uids last.
func registerMembers(ctx context.Context, resource *view.Resource, members []member.Access) error {
	stored, err := resource.Stored(ctx)
	if err != nil {
		return err
	}
	for _, object := range stored {
		if !slices.ContainsFunc(members, func(m member.Access) bool { return m.Name == object.GetName() }) {
			if err := resource.Discard(ctx, object); err != nil {
				return err
			}
		}
	}
	for _, m := range members {
		object := &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{
			Name: m.Name, Annotations: map[string]string{v1alpha1.ContextAnnotation: m.Context},
		}}
		if err := resource.CreateIfMissing(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

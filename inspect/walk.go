package inspect

import (
	"errors"
	"slices"

	"github.com/zkrecipes/zkrecipes/internal/errs"
	"github.com/zkrecipes/zkrecipes/internal/zpath"
)

// stride is how many paths are visited at a time. Going deep first after each
// stride keeps few paths pending, however wide the tree.
const stride = 16 * width

// visit is what one path turned out to be.
type visit[T any] struct {
	found  *T
	below  []string
	denied bool
}

// walk surveys every path at or under prefix, and collects what examine makes of it, in no order.
// It skips the paths that an ACL hides, and returns those sorted.
func walk[T any](r *reader, prefix string, progress func(), examine func(path string, l layout) (*T, error)) (found []T, denied []string, _ error) {
	for pending := []string{prefix}; len(pending) > 0; {
		cut := max(0, len(pending)-stride)
		paths := slices.Clone(pending[cut:])
		pending = pending[:cut]
		visits, err := gather(r.ctx, paths, func(path string) (visit[T], error) {
			if progress != nil {
				defer progress()
			}
			l, err := r.survey(path)
			v := visit[T]{below: l.others}
			if err == nil && path != "/" { // the root cannot be a lock
				v.found, err = examine(path, l)
			}
			if errors.Is(err, errs.ErrPermission) && path != prefix {
				return visit[T]{denied: true}, nil
			}
			return v, err
		})
		if err != nil {
			return nil, nil, err
		}
		for i, v := range visits {
			if v.denied {
				denied = append(denied, paths[i])
			} else if v.found != nil {
				found = append(found, *v.found)
			}
			for _, name := range v.below {
				pending = append(pending, zpath.Join(paths[i], name))
			}
		}
	}
	slices.Sort(denied)
	return found, denied, nil
}

package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"muster.dev/muster/internal/local/profile"
)

// checkPatience is how long a registry may take to say whether a cached image is current.
const checkPatience = 5 * time.Second

// Pull returns an image, from the cache if its policy allows. It is a profile.PullFunc.
func (s *Store) Pull(ctx context.Context, request profile.ImageRequest) (profile.Image, error) {
	name, err := parseName(request.Name)
	if err != nil {
		return profile.Image{}, err
	}
	// The pods of a job all ask at once.
	key, _ := json.Marshal(request)
	image, err, _ := s.pulls.Do(string(key), func() (any, error) { return s.pull(ctx, name, request) })
	switch {
	case err == nil:
		return image.(profile.Image), nil
	case ctx.Err() != nil:
		return profile.Image{}, context.Cause(ctx)
	default:
		return profile.Image{}, s.explainPull(name, err)
	}
}

// parseName completes a name as a kubelet does: "perl" is "docker.io/library/perl:latest".
func parseName(text string) (reference.Named, error) {
	name, err := reference.ParseDockerRef(text)
	if err != nil {
		return nil, profile.ImageError{
			Reason:  profile.ReasonInvalidImageName,
			Problem: fmt.Sprintf("%q is not the name of an image: %v", text, err),
			Remedy:  "Write it as [REGISTRY/]NAME[:TAG][@DIGEST].",
		}
	}
	return name, nil
}

func (s *Store) pull(ctx context.Context, name reference.Named, request profile.ImageRequest) (profile.Image, error) {
	if pinned, found := s.findPinned(name.String()); found {
		return s.use(pinned)
	}
	shared, err := s.share(ctx)
	if err != nil {
		return profile.Image{}, err
	}
	defer func() { _ = shared.Close() }()
	current, err := s.update(ctx, name, request)
	if err != nil {
		return profile.Image{}, err
	}
	image, err := s.use(current)
	if err == nil && s.options.CheckOnce {
		s.pin(current)
	}
	return image, err
}

var errNeverPull = errors.New("it is not cached, and its imagePullPolicy is Never")

// update makes the cache as current as the request's policy asks.
func (s *Store) update(ctx context.Context, name reference.Named, request profile.ImageRequest) (record, error) {
	cached, found := s.find(name.String())
	if found && !checksRegistry(name, request.Policy) {
		return cached, nil
	}
	if request.Policy == corev1.PullNever {
		return record{}, errNeverPull
	}
	registry, err := newRegistry(name, request.Secrets)
	if err != nil {
		return record{}, err
	}
	if found && s.mayUseCached(ctx, registry, cached) {
		return cached, nil
	}
	top, err := registry.resolve(ctx)
	if err != nil {
		return record{}, err
	}
	contents, err := readImage(ctx, registry, top)
	if err != nil {
		return record{}, err
	}
	return s.add(ctx, name, contents, pulling)
}

// checksRegistry reports whether a cached image must be compared with its registry's. A digest never changes.
func checksRegistry(name reference.Named, policy corev1.PullPolicy) bool {
	tagged, isTag := name.(reference.Tagged)
	return isTag && (policy == corev1.PullAlways || (policy == "" && tagged.Tag() == "latest"))
}

// mayUseCached reports whether a cached image is current, or its registry cannot say. In the second case
// a kubelet would fail, but a laptop is often offline.
func (s *Store) mayUseCached(ctx context.Context, registry *registry, cached record) bool {
	check, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	digest, err := registry.currentDigest(check)
	if unavailable(err) && ctx.Err() == nil {
		const notice = "Using the cached %s, because its registry is not available."
		s.options.Display.Notice(notice, reference.FamiliarString(registry.name))
		return true
	}
	return err == nil && digest == cached.Digest
}

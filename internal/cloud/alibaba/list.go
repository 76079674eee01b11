package alibaba

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func (p *provider) List(ctx context.Context) ([]vm.Instance, error) {
	found, err := p.describe(ctx, "")
	return slices.Collect(maps.Values(found)), err
}

func (p *provider) Get(ctx context.Context, id string) (vm.Instance, error) {
	found, err := p.describe(ctx, id)
	instance, listed := found[id]
	if err == nil && (!listed || instance.State == vm.Gone) && instanceID.MatchString(id) {
		err = p.confirmAbsent(ctx, id)
	}
	if err != nil || !listed {
		return vm.Instance{}, cmp.Or(err, fmt.Errorf("%s: %w", id, cloud.ErrNotFound))
	}
	return instance, nil
}

// confirmAbsent asks after one instance, since a list can leave out what the key may not see, and give no error.
func (p *provider) confirmAbsent(ctx context.Context, id string) error {
	_, err := read[struct{}](ctx, p, ecs, "DescribeInstanceAttribute", query{"InstanceId": id})
	if errors.Is(err, errAlreadyGone) {
		return nil
	}
	// The two calls may also disagree for a moment, while an instance comes or goes.
	return cmp.Or(err, cloud.Classified(cloud.ErrBusy, fmt.Errorf("%s exists, but is not listed; check that ecs:DescribeInstances covers it", id)))
}

// describe covers one ID, or all if that is empty. It reads the instances last, so that
// the side resources of a new one do not pass for leftovers.
func (p *provider) describe(ctx context.Context, id string) (map[string]vm.Instance, error) {
	sides, err := p.sideResources(ctx, id)
	if err != nil {
		return nil, err
	}
	found := map[string]vm.Instance{}
	if id == "" || instanceID.MatchString(id) {
		if found, err = p.instances(ctx, id); err != nil {
			return nil, err
		}
	}
	for _, side := range sides {
		instance, listed := found[side.owner]
		if !listed {
			instance = vm.Instance{ID: side.owner, State: vm.Gone, Created: side.created}
		}
		instance.Resources = append(instance.Resources, side.Resource)
		found[side.owner] = instance
	}
	return found, nil
}

// In these and the other answers, a field's name is the API's but for letter case.
type instancePage struct {
	NextToken string
	Instances *struct {
		Instance []struct {
			InstanceID, InstanceName, InstanceType, Status, CreationTime, ImageID string

			VpcAttributes struct{ VSwitchID string }

			Tags struct {
				Tag []struct{ TagKey, TagValue string }
			}
		}
	}
}

var states = map[string]vm.State{"Pending": vm.Starting, "Starting": vm.Starting, "Running": vm.Running}

func (p *provider) instances(ctx context.Context, id string) (map[string]vm.Instance, error) {
	q := query{"MaxResults": "100"}
	if id != "" {
		q["InstanceIds"] = fmt.Sprintf("[%q]", id)
	}
	found := map[string]vm.Instance{}
	for more := true; more; more = q["NextToken"] != "" {
		page, err := read[instancePage](ctx, p, ecs, "DescribeInstances", q)
		if err != nil || page.Instances == nil {
			return nil, cmp.Or(err, errNoList("DescribeInstances"))
		}
		for _, i := range page.Instances.Instance {
			tags := map[string]string{}
			for _, tag := range i.Tags.Tag {
				tags[tag.TagKey] = tag.TagValue
			}
			found[i.InstanceID] = vm.Instance{
				ID: i.InstanceID, Name: i.InstanceName, State: cmp.Or(states[i.Status], vm.Stopped),
				Created: parseTime(i.CreationTime), Size: i.InstanceType, Tags: tags,
				Subnet: i.VpcAttributes.VSwitchID, Image: i.ImageID,
			}
		}
		q["NextToken"] = page.NextToken
	}
	return found, nil
}

func errNoList(action string) error {
	return fmt.Errorf("the answer to %s holds no list; check the endpoint", action)
}

// parseTime returns zero for unknown. An instance's time lacks its seconds: we take
// the latest that it can be, so that no VM seems older than it is.
func parseTime(text string) time.Time {
	minute, err := time.Parse("2006-01-02T15:04Z", text)
	if err != nil {
		exact, _ := time.Parse(time.RFC3339, text)
		return exact
	}
	return minute.Add(min(59*time.Second, max(0, time.Since(minute))))
}

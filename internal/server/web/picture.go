package web

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
	"github.com/sluice-cd/sluice/internal/server/web/draw"
)

// graphWidth is the room that the page has on a desktop.
const graphWidth = 1200

// picture is a Pipeline's graph, ready for the template.
type picture struct {
	draw.Graph
	Nodes []pictureNode
	// Stages hold the nodes by column. A phone shows them as a list that runs downward.
	Stages [][]pictureNode
}

type pictureNode struct {
	draw.Point
	ops.Stop
	look
	Href string
	// Why is the shown release's cause.
	Why string
	// Arriving is the shown release's version, unless that is the live one.
	Arriving string
	// After names what the node waits for, for those who cannot see the lines.
	After string
	// Branches is true where the node does not wait for just the whole stage before it.
	Branches                bool
	GatesBefore, GatesAfter []pictureGate
}

// Room is how many characters fit beside the label in the node's strip.
func (n pictureNode) Room() int { return max(23-len(n.Label), 8) }

type pictureGate struct {
	draw.Point
	ops.GateCheck
	look
	Href string
}

func newPicture(name types.NamespacedName, stops []ops.Stop) picture {
	nodes := make([]draw.Node, len(stops))
	for i, stop := range stops {
		before, after := splitGates(stop.Gates)
		nodes[i] = draw.Node{Name: stop.Name, Upstream: stop.Upstream, GatesBefore: len(before), GatesAfter: len(after)}
	}
	p := picture{Graph: draw.NewGraph(nodes, graphWidth)}
	for i, stop := range stops {
		place := p.Places[i]
		node := pictureNode{Point: place.Point, Stop: stop, look: look{"No release", "ring", quiet}, After: strings.Join(stop.Upstream, ", ")}
		if shown := stop.Shown; shown != nil {
			node.look, node.Href = lookOf(shown.Progress), promotionPath(name, shown.Bundle, stop.Name)
			node.Why = why(shown.Progress)
			if stop.Live == nil || stop.Live.Bundle != shown.Bundle {
				node.Arriving = shown.Version
			}
		} else if stop.Live != nil {
			node.look = look{"Not on its route", "dash", quiet}
		}
		before, after := splitGates(stop.Gates)
		node.GatesBefore, node.GatesAfter = node.gates(before, place.Before), node.gates(after, place.After)
		node.Branches = !slices.Equal(slices.Sorted(slices.Values(stop.Upstream)), p.namesAt(place.Stage-1, stops))
		if place.Stage == len(p.Stages) {
			p.Stages = append(p.Stages, nil)
		}
		p.Nodes, p.Stages[place.Stage] = append(p.Nodes, node), append(p.Stages[place.Stage], node)
	}
	return p
}

// namesAt returns the sorted names of one stage's environments.
func (p picture) namesAt(stage int, stops []ops.Stop) (names []string) {
	for i, place := range p.Places {
		if place.Stage == stage {
			names = append(names, stops[i].Name)
		}
	}
	slices.Sort(names)
	return names
}

func (n pictureNode) gates(checks []ops.GateCheck, points []draw.Point) []pictureGate {
	gates := make([]pictureGate, len(checks))
	for i, g := range checks {
		gates[i] = pictureGate{Point: points[i], GateCheck: g, look: gateLook(g), Href: n.Href}
	}
	return gates
}

func splitGates(gates []ops.GateCheck) (before, after []ops.GateCheck) {
	for _, g := range gates {
		if g.When == v1alpha1.GatePostDeploy {
			after = append(after, g)
		} else {
			before = append(before, g)
		}
	}
	return before, after
}

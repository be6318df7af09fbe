package web

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/ops"
	"github.com/sluice-cd/sluice/internal/web/draw"
)

// wideGraph is the room that the page has on a desktop. A phone gets a second
// picture, with no width to speak of, which therefore runs downward.
const wideGraph = 1200

// picture is a Pipeline's graph, ready for the template.
type picture struct {
	draw.Graph
	Nodes []pictureNode
	Gates []pictureGate
}

type pictureNode struct {
	draw.Point
	ops.Stop
	look
	Href string
	// Arriving is the shown release's version, unless that is the live one.
	Arriving string
	// After names what the node waits for, for those who cannot see the lines.
	After string
}

type pictureGate struct {
	draw.Point
	ops.GateCheck
	look
	Href string
}

func newPicture(name types.NamespacedName, stops []ops.Stop, width int) picture {
	nodes := make([]draw.Node, len(stops))
	for i, stop := range stops {
		before, after := splitGates(stop.Gates)
		nodes[i] = draw.Node{Name: stop.Name, Upstream: stop.Upstream, GatesBefore: len(before), GatesAfter: len(after)}
	}
	p := picture{Graph: draw.NewGraph(nodes, width)}
	for i, stop := range stops {
		place := p.Places[i]
		node := pictureNode{Point: place.Point, Stop: stop, look: look{"No release", "ring", quiet}, After: strings.Join(stop.Upstream, ", ")}
		if shown := stop.Shown; shown != nil {
			node.look, node.Href = lookOf(shown.Progress), promotionPath(name, shown.Bundle, stop.Name)
			if stop.Live == nil || stop.Live.Bundle != shown.Bundle {
				node.Arriving = shown.Version
			}
		} else if stop.Live != nil {
			node.look = look{"Not on its route", "dash", quiet}
		}
		p.Nodes = append(p.Nodes, node)

		points := slices.Concat(place.Before, place.After)
		before, after := splitGates(stop.Gates)
		for j, g := range slices.Concat(before, after) {
			p.Gates = append(p.Gates, pictureGate{Point: points[j], GateCheck: g, look: gateLook(g), Href: node.Href})
		}
	}
	return p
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

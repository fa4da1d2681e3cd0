package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// marks differ in shape too, and their colours are Okabe and Ito's, for readers who are colour-blind.
var marks = []draw.GlyphStyle{
	{Shape: draw.CircleGlyph{}, Radius: 5, Color: color.RGBA{0x00, 0x72, 0xb2, 0xff}},
	{Shape: draw.BoxGlyph{}, Radius: 4, Color: color.RGBA{0xe6, 0x9f, 0x00, 0xff}},
	{Shape: draw.PyramidGlyph{}, Radius: 4, Color: color.RGBA{0x00, 0x9e, 0x73, 0xff}},
}

// Chart draws the rates of up to three contestants to a file, whose extension gives the format.
// They are dots, since the scale is logarithmic and a bar's length would mean nothing.
func (s Standings) Chart(path string) error {
	p := plot.New()
	for _, f := range []*font.Font{&p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font} {
		f.Variant, f.Size = "Sans", 11
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xdd}, color.Gray{0xdd}
	p.Add(grid)
	rows := slices.Clone(s.Rows)
	slices.Reverse(rows) // the first goes on top
	for i, name := range s.Contestants {
		dots := &plotter.Scatter{GlyphStyle: marks[i]}
		for y, row := range rows {
			if rate := row.Median(name).Rate; rate > 0 {
				dots.XYs = append(dots.XYs, plotter.XY{X: rate, Y: float64(y)})
			}
		}
		p.Add(dots)
		p.Legend.Add(name, dots)
	}

	var labels []string
	for _, row := range rows {
		labels = append(labels, row.Name+"   "+Ratio(row.Ratio(s.Ours)))
	}
	p.Y.Label.Text = "Workload, and ratio to the better peer"
	p.NominalY(labels...)
	p.Y.Min, p.Y.Max = -0.5, float64(len(rows))-0.5
	p.X.Label.Text = "Lock and unlock cycles a second (logarithmic; further right is faster)"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decades)
	p.X.Min, p.X.Max = math.Pow(10, math.Floor(math.Log10(p.X.Min))), math.Pow(10, math.Floor(math.Log10(p.X.Max))+1)
	return p.Save(9*vg.Inch, vg.Length(len(rows)+3)*vg.Inch/3, path)
}

func decades(from, to float64) (ticks []plot.Tick) {
	for v := from; v <= to; v *= 10 {
		ticks = append(ticks, plot.Tick{Value: v, Label: Count(v)})
	}
	return ticks
}

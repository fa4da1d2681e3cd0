package session

import (
	"context"
	"log/slog"

	"go.uber.org/zap/zapcore"
)

// slogCore hands zap's entries to a slog handler. zap's own bridge goes only the other way.
type slogCore struct{ handler slog.Handler }

// slogLevel relies on both having debug, info, warn and error in a row, with info at 0.
func slogLevel(level zapcore.Level) slog.Level { return slog.Level(level) * slog.LevelWarn }

func (c slogCore) Enabled(level zapcore.Level) bool {
	return c.handler.Enabled(context.Background(), slogLevel(level))
}

func (c slogCore) With(fields []zapcore.Field) zapcore.Core {
	return slogCore{c.handler.WithAttrs(attrsOf(fields))}
}

func (c slogCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c slogCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	record := slog.NewRecord(entry.Time, slogLevel(entry.Level), entry.Message, 0)
	record.AddAttrs(attrsOf(fields)...)
	return c.handler.Handle(context.Background(), record)
}

func (slogCore) Sync() error { return nil }

// attrsOf encodes one field at a time, to keep their order.
func attrsOf(fields []zapcore.Field) (attrs []slog.Attr) {
	for _, field := range fields {
		encoder := zapcore.NewMapObjectEncoder()
		field.AddTo(encoder)
		if value, encoded := encoder.Fields[field.Key]; encoded {
			attrs = append(attrs, slog.Any(field.Key, value))
		}
	}
	return attrs
}

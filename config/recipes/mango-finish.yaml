# The second stage of both shipped models: nothing pasted and milder changes, so that boxes follow
# the visible part of each fruit as the labels do. Give it the first stage as --init.
size: 512
crop: 384
epochs: 1500
minutes: 13
batch: 8
learning_rate: 0.0012
warmup: 0.02
validations: 5
mosaic: 0.5
mosaic_until: 0.85
scale: [0.7, 1.45]
quarter_turns: 0.08
colour: 0.7
hue_degrees: 10
corruption: 0.08
backgrounds: 0.04
sources:
  day-*: {sampling: 4}
  night-*: {sampling: 6}
  far-*: {sampling: 0.3, box_weight: 0.2}

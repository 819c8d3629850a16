# The shipped `mango` model. models/mango.md has the command, with the folders that it adds.
architecture: light-yolo-relu
size: 512
crop: 256
epochs: 1500
minutes: 75
batch: 16
learning_rate: 0.003
weight_decay: 0.08
degrees: 15
quarter_turns: 0.15
hue_degrees: 20
scale: [0.5, 2.0]
backgrounds: 0.05
variants: 4
leaves: true
sources:
  day-*: {sampling: 4}
  night-*: {sampling: 3}
  far-*: {sampling: 0.6, box_weight: 0.2}  # loose boxes, good foliage

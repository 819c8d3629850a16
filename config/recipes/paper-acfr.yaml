# Light-YOLO as its paper trains it (section 2.5 and table 2), for the whole ACFR mango set:
#   light-yolo train acfr-fruit-dataset/mangoes --recipe paper-acfr --out runs/paper
architecture: light-yolo
size: 512
epochs: 300
batch: 8
optimizer: sgd
learning_rate: 0.01
final_learning_rate: 0.0001
momentum: 0.937
weight_decay: 0.0005
warmup: 0.01  # 3 of 300 epochs
warmup_momentum: 0.8
warmup_bias_learning_rate: 0.1
mosaic: 1.0
mosaic_until: 0.95  # 285 of 300 epochs
validations: 60
# The paper names no augmentation but mosaic. Scale and colour jitter stay, as in YOLO trainers.
scale: [0.5, 1.5]
corruption: 0.0
backgrounds: 0.0

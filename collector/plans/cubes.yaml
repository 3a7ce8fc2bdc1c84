# The cube task of Yamada, Matsunaga and Ogata (2018): 6 scenes x 12 motions x 6 takes.
# The paper does not give its trajectories. These are prae's own, and no real NAO has played them.
period_s: 0.3
camera: bottom
head_rad: [0, 0.35]
repeats: 6

setup: |
  Crouch or seat the robot so that it cannot tip, with its torso upright and its hands above the table.
  The table's top is 143 mm below the shoulders' axis, and its edge 65 mm in front of that axis.
  Mark two places for 30 mm cubes: 130 mm in front of the axis, and 58 mm to either side of the middle.
  Left and right are the robot's.
reset: Put the cubes on their marks.

scenes:
  red+yellow:
    setup: The red cube on the robot's left, and the yellow one on its right.
    words: {left: red, right: yellow}
  green+red:
    setup: The green cube on the robot's left, and the red one on its right.
    words: {left: green, right: red}
  yellow+green:
    setup: The yellow cube on the robot's left, and the green one on its right.
    words: {left: yellow, right: green}
  yellow+red:
    setup: The yellow cube on the robot's left, and the red one on its right.
    words: {left: yellow, right: red}
  red+green:
    setup: The red cube on the robot's left, and the green one on its right.
    words: {left: red, right: green}
  green+yellow:
    setup: The green cube on the robot's left, and the yellow one on its right.
    words: {left: green, right: yellow}

# The left arm and then the right: shoulder pitch, shoulder roll, elbow yaw, elbow roll, wrist yaw.
poses:
  home:       [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  back-L:     [ 0.78,  0.88, -0.11, -1.50,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  behind-L:   [ 0.98,  0.45, -0.19, -1.50,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  pushing-L:  [ 0.98,  0.34, -0.41, -1.29,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  pushed-L:   [ 0.87,  0.19, -0.50, -0.98,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  above-L:    [ 0.80,  0.39, -0.52, -1.47,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  over-far-L: [ 0.57,  0.12, -0.63, -0.81,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  far-L:      [ 0.66, -0.04, -0.61, -0.44,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  pulling-L:  [ 0.82,  0.15, -0.52, -0.89,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  pulled-L:   [ 0.96,  0.31, -0.42, -1.23,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  beside-L:   [ 0.95,  0.56, -0.49, -1.19,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  sliding-L:  [ 0.93,  0.39, -0.47, -1.18,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  slid-L:     [ 0.92,  0.19, -0.45, -1.08,  0.00,  0.42, -0.98,  0.11,  1.50,  0.00]
  back-R:     [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.78, -0.88,  0.11,  1.50,  0.00]
  behind-R:   [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.98, -0.45,  0.19,  1.50,  0.00]
  pushing-R:  [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.98, -0.34,  0.41,  1.29,  0.00]
  pushed-R:   [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.87, -0.19,  0.50,  0.98,  0.00]
  above-R:    [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.80, -0.39,  0.52,  1.47,  0.00]
  over-far-R: [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.57, -0.12,  0.63,  0.81,  0.00]
  far-R:      [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.66,  0.04,  0.61,  0.44,  0.00]
  pulling-R:  [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.82, -0.15,  0.52,  0.89,  0.00]
  pulled-R:   [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.96, -0.31,  0.42,  1.23,  0.00]
  beside-R:   [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.95, -0.56,  0.49,  1.19,  0.00]
  sliding-R:  [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.93, -0.39,  0.47,  1.18,  0.00]
  slid-R:     [ 0.42,  0.98, -0.11, -1.50,  0.00,  0.92, -0.19,  0.45,  1.08,  0.00]

motions:
  PUSH-L-SLOW:
    sentences: push {left} slowly
    keyframes: {0: home, 2.1: back-L, 4.1: behind-L, 5.6: pushing-L, 7.1: pushed-L, 8.8: above-L, 11.4: home}
  PUSH-L-FAST:
    sentences: push {left} fast
    keyframes: {0: home, 1.4: back-L, 2.7: behind-L, 3.7: pushing-L, 4.7: pushed-L, 5.8: above-L, 7.5: home}
  PUSH-R-SLOW:
    sentences: push {right} slowly
    keyframes: {0: home, 2.1: back-R, 4.1: behind-R, 5.6: pushing-R, 7.1: pushed-R, 8.8: above-R, 11.4: home}
  PUSH-R-FAST:
    sentences: push {right} fast
    keyframes: {0: home, 1.4: back-R, 2.7: behind-R, 3.7: pushing-R, 4.7: pushed-R, 5.8: above-R, 7.5: home}
  PULL-L-SLOW:
    sentences: pull {left} slowly
    keyframes: {0: home, 2.7: over-far-L, 4.3: far-L, 5.8: pulling-L, 7.1: pulled-L, 8.8: above-L, 11.4: home}
  PULL-L-FAST:
    sentences: pull {left} fast
    keyframes: {0: home, 1.8: over-far-L, 2.8: far-L, 3.8: pulling-L, 4.7: pulled-L, 5.8: above-L, 7.5: home}
  PULL-R-SLOW:
    sentences: pull {right} slowly
    keyframes: {0: home, 2.7: over-far-R, 4.3: far-R, 5.8: pulling-R, 7.1: pulled-R, 8.8: above-R, 11.4: home}
  PULL-R-FAST:
    sentences: pull {right} fast
    keyframes: {0: home, 1.8: over-far-R, 2.8: far-R, 3.8: pulling-R, 4.7: pulled-R, 5.8: above-R, 7.5: home}
  SLIDE-L-SLOW:
    sentences: slide {left} slowly
    keyframes: {0: home, 3.5: beside-L, 5.2: sliding-L, 6.8: slid-L, 8.7: above-L, 11.4: home}
  SLIDE-L-FAST:
    sentences: slide {left} fast
    keyframes: {0: home, 2.3: beside-L, 3.4: sliding-L, 4.5: slid-L, 5.7: above-L, 7.5: home}
  SLIDE-R-SLOW:
    sentences: slide {right} slowly
    keyframes: {0: home, 3.5: beside-R, 5.2: sliding-R, 6.8: slid-R, 8.7: above-R, 11.4: home}
  SLIDE-R-FAST:
    sentences: slide {right} fast
    keyframes: {0: home, 2.3: beside-R, 3.4: sliding-R, 4.5: slid-R, 5.7: above-R, 7.5: home}

# As in the paper, 18 patterns spread evenly: each sentence once, each scene three times, and every motion.
held_out:
  - {scene: red+yellow, motion: PUSH-L-SLOW}
  - {scene: red+yellow, motion: PULL-R-SLOW}
  - {scene: red+yellow, motion: SLIDE-R-FAST}
  - {scene: green+red, motion: PUSH-L-FAST}
  - {scene: green+red, motion: PULL-L-FAST}
  - {scene: green+red, motion: SLIDE-L-FAST}
  - {scene: yellow+green, motion: PUSH-L-SLOW}
  - {scene: yellow+green, motion: PULL-R-SLOW}
  - {scene: yellow+green, motion: SLIDE-L-SLOW}
  - {scene: yellow+red, motion: PUSH-R-FAST}
  - {scene: yellow+red, motion: PULL-R-FAST}
  - {scene: yellow+red, motion: SLIDE-R-SLOW}
  - {scene: red+green, motion: PUSH-R-SLOW}
  - {scene: red+green, motion: PULL-L-SLOW}
  - {scene: red+green, motion: SLIDE-L-FAST}
  - {scene: green+yellow, motion: PUSH-R-FAST}
  - {scene: green+yellow, motion: PULL-R-FAST}
  - {scene: green+yellow, motion: SLIDE-L-SLOW}

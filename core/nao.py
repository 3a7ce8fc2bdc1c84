"""What the collector and the simulator must agree on about a NAO."""

HOW_TO_GET_QI = (
    "Run `pip install qi`. It exists for Linux on x86-64, and for macOS on Apple silicon with Python 3.12."
)

# Least angle, greatest angle (rad) and the motor's top speed (rad/s).
LIMITS = {
    "LShoulderPitch": (-2.0857, 2.0857, 8.27),
    "LShoulderRoll": (-0.3142, 1.3265, 7.19),
    "LElbowYaw": (-2.0857, 2.0857, 8.27),
    "LElbowRoll": (-1.5446, -0.0349, 7.19),
    "LWristYaw": (-1.8238, 1.8238, 24.62),
    "RShoulderPitch": (-2.0857, 2.0857, 8.27),
    "RShoulderRoll": (-1.3265, 0.3142, 7.19),
    "RElbowYaw": (-2.0857, 2.0857, 8.27),
    "RElbowRoll": (0.0349, 1.5446, 7.19),
    "RWristYaw": (-1.8238, 1.8238, 24.62),
    "HeadYaw": (-2.0857, 2.0857, 8.27),
    "HeadPitch": (-0.6720, 0.5149, 7.19),
}

"""The sensors, against a stand-in for sysfs and for NVML's answers."""

import time

import pynvml
import pytest

from pvpp_bench.speed import power
from pvpp_bench.speed.sensors import CardSensors, JetsonSensors, Sample


def sysfs(root, files):
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    return root


def rails(monitor, **milliamperes):
    return {
        f"class/hwmon/hwmon{monitor}/{name}": value
        for channel, (label, current) in enumerate(milliamperes.items(), 1)
        for name, value in {
            f"in{channel}_label": label,
            f"in{channel}_input": 5000,
            f"curr{channel}_input": current,
        }.items()
    }


def test_an_orin_nano_gives_its_input_rail_its_clocks_and_why_they_fell(tmp_path):
    overcurrents, cooling = "class/hwmon/hwmon3/oc3_event_cnt", "class/thermal/cooling_device0"
    files = rails(1, VDD_IN=2000, VDD_CPU_GPU_CV=900, VDD_SOC=400) | {
        "class/devfreq/17000000.gpu/cur_freq": 624_750_000,
        "class/devfreq/15340000.vic/cur_freq": 729_600_000,
        "devices/system/cpu/cpufreq/policy0/scaling_cur_freq": 1_510_400,
        "class/thermal/thermal_zone0/temp": 51_500,
        "class/thermal/thermal_zone2/temp": "",
        f"{cooling}/type": "cpufreq-cpu0",
        f"{cooling}/cur_state": 0,
        "class/thermal/cooling_device1/type": "pwm-fan",
        "class/thermal/cooling_device1/cur_state": 2,
        overcurrents: 7,
    }
    sensors = JetsonSensors(sysfs(tmp_path, files))
    assert sensors.sample() == Sample(10, 624.75, 1510.4, 51.5, frozenset())
    sysfs(tmp_path, {overcurrents: 8, f"{cooling}/cur_state": 1})
    assert sensors.sample().throttled_by == {"heat", "overcurrent"}


def test_an_agx_orins_rails_are_summed_without_the_one_inside_another(tmp_path):
    files = rails(1, VDD_GPU_SOC=2000, VDD_CPU_CV=600, VIN_SYS_5V0=1000)
    sysfs(tmp_path, files | rails(2, NC=0, VDDQ_VDD2_1V8AO=300))
    assert JetsonSensors(tmp_path).sample().watts == 18


def test_a_card_gives_what_it_supports(monkeypatch):
    def unsupported(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    idle_and_capped = 0x1 | 0x4
    answers = {
        "PowerUsage": lambda _: 123_400,
        "EnforcedPowerLimit": lambda _: 350_000,
        "CurrentClocksThrottleReasons": lambda _: idle_and_capped,
        "ClockInfo": lambda _, clock: 1695,
        "Temperature": unsupported,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", answer)
    sensors = CardSensors(object())
    assert sensors.sample() == Sample(123.4, 1695, None, None, frozenset({"power limit"}))
    assert sensors.mode() == "limited to 350 W"


def test_energy_for_a_frame_is_power_over_rate(tmp_path):
    with power.sampling(JetsonSensors(sysfs(tmp_path, rails(1, VDD_IN=2000)))) as samples:
        while len(samples) < 2:
            time.sleep(0.01)
    assert power.summarize("it", samples, 40).joules_per_frame == pytest.approx(0.25)

import numpy as np

from wholeshape.finders.shape.colour import evidence, histogram, posterior
from wholeshape.finders.shape.thsv import thsv

RED, GREEN = (0.8, 0.2, 0.1), (0.2, 0.6, 0.2)


def patches(*colours):
    return thsv(np.array([colours], np.float32))


def red_on_green():
    return [histogram(patches(RED, GREEN), np.array([where])) for where in ([True, False], [False, True])]


def test_colours_near_the_taught_ones_speak_and_strange_ones_do_not():
    p = evidence(posterior(*red_on_green()), patches((0.78, 0.22, 0.12), GREEN, (0.1, 0.1, 0.9)))[0]
    assert p[0] > 0.95
    assert p[1] < 0.05
    assert p[2] == 0.5


def test_grey_images_and_bare_silhouettes_say_nothing():
    inside, outside = red_on_green()
    grey = patches((0.3, 0.3, 0.3))
    assert evidence(posterior(inside, histogram(grey, np.array([[True]]))), grey) == 0.5
    assert (posterior(0 * inside, outside) == 0.5).all()

"""The sample scene's living room, and the person who walks through it."""

import math

import numpy as np

from argus_live.demo.canvas import Canvas
from processors.media.packets import Image

WIDTH, HEIGHT = 1280, 720
OAK, WALNUT, CREAM, INK, SKIN = "#d9b98c", "#8a6244", "#fbf7f0", "#2f3640", "#dba585"


def draw_room() -> Image:
    canvas = Canvas(WIDTH, HEIGHT, "#e9e4da")
    for draw_part in (_draw_floor, _draw_wall, _draw_sofa, _draw_hall_table, _draw_plant, _draw_coffee_table):
        draw_part(canvas)
    y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    light = 1.02 - 0.07 * x**2 - 0.05 * y**2
    return np.asarray((canvas.to_image()[..., :3] * light[..., None]).clip(0, 255), np.uint8)


def _draw_floor(canvas: Canvas) -> None:
    canvas.draw_rectangle((0, 480, WIDTH, HEIGHT), "#c8ab88")
    for x in range(-640, 1920, 70):
        canvas.draw_line((x, 480, 640 + (x - 640) * 1.6, HEIGHT), "#ba9c79", 1.5)
    canvas.draw_rectangle((0, 464, WIDTH, 482), CREAM)
    canvas.draw_ellipse((470, 566, 1200, 760), "#ece5d8")
    canvas.draw_ellipse((500, 578, 1170, 748), "#dcd3c3")
    canvas.draw_ellipse((512, 583, 1158, 743), "#ece5d8")
    with canvas.blur_layer(12):
        for corners in ((560, 520, 1110, 575), (70, 545, 430, 590), (650, 665, 1020, 712), (1135, 535, 1255, 570)):
            canvas.draw_ellipse(corners, "#3a281850")


def _draw_wall(canvas: Canvas) -> None:
    with canvas.blur_layer(5):
        canvas.draw_rectangle((654, 66, 1026, 282), "#00000030")
        canvas.draw_circle(253, 146, 58, "#00000040")
    canvas.draw_rectangle((650, 56, 1020, 274), CREAM, 4)
    canvas.draw_rectangle((664, 70, 1006, 260), "#bfdcec")
    canvas.draw_circle(935, 122, 24, "#fff3cf")
    canvas.draw_polygon((664, 260, 664, 215, 745, 170, 830, 218, 905, 188, 1006, 232, 1006, 260), "#9dbfb0")
    canvas.draw_polygon((664, 260, 664, 246, 790, 222, 900, 244, 1006, 226, 1006, 260), "#7ba58f")
    canvas.draw_rectangle((831, 70, 839, 260), CREAM)
    canvas.draw_circle(250, 140, 58, INK)
    canvas.draw_circle(250, 140, 51, "#ffffff")
    for tick in range(60):
        across, down, inner = math.sin(tick * math.pi / 30), math.cos(tick * math.pi / 30), 45 if tick % 5 else 37
        canvas.draw_line(
            (250 + inner * across, 140 + inner * down, 250 + 47 * across, 140 + 47 * down), INK, 1 if tick % 5 else 3
        )
    canvas.draw_line((229, 126, 250, 140, 280, 119), INK, 3.5)


def _draw_sofa(canvas: Canvas) -> None:
    for x in (605, 1065):
        canvas.draw_line((x, 520, x, 556), WALNUT, 12)
    canvas.draw_rectangle((590, 325, 1080, 500), "#4d7480", 30)
    canvas.draw_rectangle((580, 470, 1090, 530), "#466a76", 12)
    for left in (618, 837):
        canvas.draw_rectangle((left, 338, left + 215, 450), "#5b8794", 22)
        canvas.draw_rectangle((left, 438, left + 215, 492), "#6995a1", 18)
    for left in (556, 1050):
        canvas.draw_rectangle((left, 395, left + 64, 530), "#547e8a", 24)
    with canvas.blur_layer(5):
        canvas.draw_rectangle((640, 385, 735, 458), "#00000050", 14)
    canvas.draw_polygon((634, 372, 680, 372, 722, 362, 724, 404, 734, 446, 690, 446, 644, 454, 644, 412), "#e5b454")


def _draw_hall_table(canvas: Canvas) -> None:
    for x, foot in ((122, 535), (378, 535), (88, 580), (412, 580)):
        canvas.draw_line((x, 440, x, foot), WALNUT, 12)
    canvas.draw_polygon((105, 345, 395, 345, 432, 430, 68, 430), "#f4efe6")
    canvas.draw_rectangle((68, 428, 432, 468), OAK, 3)
    canvas.draw_circle(250, 449, 5, WALNUT)
    for tip, color in (((104, 222), "#e08a7a"), ((140, 236), "#f0c05a"), ((166, 250), "#e08a7a")):
        canvas.draw_line((135, 310, *tip), "#5d8a63", 3)
        canvas.draw_circle(*tip, 11, color)
        canvas.draw_circle(*tip, 4, CREAM)
    with canvas.blur_layer(3):
        canvas.draw_ellipse((112, 368, 170, 384), "#00000040")
    canvas.draw_polygon((122, 284, 148, 284, 144, 302, 150, 322, 120, 322, 126, 302), "#3f6fa3")
    canvas.draw_ellipse((108, 308, 162, 378), "#3f6fa3")
    with canvas.blur_layer(3):
        canvas.draw_ellipse((117, 322, 128, 354), "#ffffff70")


def _draw_plant(canvas: Canvas) -> None:
    random = np.random.default_rng(3)
    for leaf in range(46):
        lean, reach = random.normal(0, 0.27), random.uniform(60, 250)
        x, y = 1192 + reach * math.sin(lean), 480 - reach * math.cos(lean)
        canvas.draw_line((1192, 480, x, y), "#4b6f4a", 1.5)
        tip = complex(math.sin(2.5 * lean), -math.cos(2.5 * lean)) * 46
        edge = [
            tip * complex(t, side * 0.3 * math.sin(math.pi * t))
            for side in (1, -1)
            for t in np.linspace(0, 1, 9)[::side]
        ]
        canvas.draw_polygon(
            [value for point in edge for value in (x + point.real, y + point.imag)],
            ("#3f7048", "#578c58", "#70a468")[leaf % 3],
        )
    canvas.draw_polygon((1150, 480, 1234, 480, 1222, 556, 1162, 556), "#bf7352")
    canvas.draw_rectangle((1144, 470, 1240, 488), "#cd8160", 4)


def _draw_coffee_table(canvas: Canvas) -> None:
    for top, foot in ((705, 690), (965, 980)):
        canvas.draw_line((top, 620, foot, 700), WALNUT, 11)
    canvas.draw_ellipse((650, 556, 1020, 664), OAK)
    canvas.draw_ellipse((650, 544, 1020, 650), CREAM)
    with canvas.blur_layer(3):
        canvas.draw_ellipse((905, 594, 965, 610), "#00000040")
    canvas.draw_circle(957, 577, 16, "#c8553d")
    canvas.draw_circle(957, 577, 9, CREAM)
    canvas.draw_rectangle((908, 552, 954, 604), "#c8553d", 10)
    canvas.draw_ellipse((908, 545, 954, 562), "#dd7059")
    canvas.draw_ellipse((912, 548, 950, 559), "#4a2c1d")


def draw_person(stride: float) -> Image:
    """Draw a person whose gait phase is `stride`, in radians."""
    canvas, swing = Canvas(260, 560), 34 * math.sin(stride)
    for hip, step in ((108, swing), (152, -swing)):
        canvas.draw_line((hip, 300, hip + step * 0.7, 410, hip + step, 520), "#35455e", 46)
        canvas.draw_rectangle((hip + step - 25, 524, hip + step + 32, 552), INK, 12)
    canvas.draw_rectangle((116, 80, 144, 118), "#c48f70", 8)
    for shoulder, side in ((82, -1), (178, 1)):
        hand = shoulder + side * (16 + swing * 0.3)
        canvas.draw_line((hand, 270, hand, 312), SKIN, 24)
        canvas.draw_line((shoulder, 132, shoulder + side * 20, 208, hand, 276), "#6b5b95", 32)
    canvas.draw_rectangle((76, 106, 184, 312), "#7a69a6", 26)
    canvas.draw_polygon((113, 106, 147, 106, 130, 132), SKIN)
    canvas.draw_ellipse((94, 6, 166, 80), "#3d2b22")
    canvas.draw_ellipse((100, 24, 160, 100), SKIN)
    canvas.draw_ellipse((98, 10, 160, 44), "#3d2b22")
    for x in (118, 142):
        canvas.draw_circle(x, 60, 3, INK)
    canvas.draw_line((121, 81, 130, 84, 139, 81), "#a05a4a", 2.5)
    return canvas.to_image()

<?php

/** Loads a pipeline, and predicts one row. */

declare(strict_types=1);

namespace Talario\Benches\Serving;

use Talario\Pipeline;

$row = [
    'island' => 'Biscoe',
    'bill_length_mm' => 47.5,
    'bill_depth_mm' => 14.2,
    'flipper_length_mm' => 215,
    'body_mass_g' => 5000,
    'sex' => 'female',
    'year' => 2008,
];
echo Pipeline::load((string) getenv('TALARIO_SERVED') . '/pipeline')->predict([$row])[0];

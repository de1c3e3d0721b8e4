<?php

/**
 * Finds the people, places and organisations in a text.
 *
 *     entities.php [TEXT]
 */

declare(strict_types=1);

use Talario\Pretrained\TokenClassifier;

$text = $argv[1] ?? 'Zoë Müller left Siemens and opened a bakery in São Paulo.';

[$entities] = TokenClassifier::load('dslim/bert-base-NER')->predict([$text]);

foreach ($entities as ['label' => $label, 'text' => $name, 'start' => $start, 'end' => $end, 'score' => $score]) {
    printf("%-4s  %.2f  bytes %d to %d  %s\n", $label, $score, $start, $end, $name);
}

<?php

/** Prints the listing of the API. It fails instead if a program written against listing.txt would no longer work. */

declare(strict_types=1);

namespace Talario\Api;

require_once 'Illuminate/autoload.php';
require_once 'Symfony/Component/Console/autoload.php';
require_once __DIR__ . '/Compatibility.php';
require_once __DIR__ . '/Facts.php';
require_once __DIR__ . '/MethodChange.php';
require_once __DIR__ . '/Notation.php';
require_once __DIR__ . '/Surface.php';
require_once __DIR__ . '/Visibility.php';

$listed = preg_split('/\R/', (string) file_get_contents(__DIR__ . '/listing.txt'), flags: PREG_SPLIT_NO_EMPTY);
$breaks = Compatibility::breaks($listed === false ? [] : $listed, Surface::lines(inherited: true));
if ($breaks !== []) {
    fwrite(STDERR, "Programs that work with an earlier release would break:\n" . implode("\n", $breaks) . "\n");
    exit(1);
}
echo implode("\n", Surface::lines(inherited: false)), "\n";

<?php

/** Opens the saved index and searches it. It gives the seconds that each of the two took. */

declare(strict_types=1);

namespace Talario\Benches\Serving;

use Talario\Search\Index;

$start = hrtime(true);
$index = Index::load((string) getenv('TALARIO_SERVED') . '/index');
$opened = hrtime(true);
$index->search('How long is shipping to Japan?');
echo ($opened - $start) / 1e9, ' ', (hrtime(true) - $opened) / 1e9;

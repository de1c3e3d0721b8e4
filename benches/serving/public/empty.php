<?php

/** What any request costs. */

declare(strict_types=1);

namespace Talario\Benches\Serving;

echo 'ok';

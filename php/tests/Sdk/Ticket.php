<?php

declare(strict_types=1);

namespace Talario\Tests\Sdk;

final class Ticket
{
    public bool $isUrgent;
}

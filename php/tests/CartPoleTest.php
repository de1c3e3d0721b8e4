<?php

declare(strict_types=1);

namespace Talario\Tests;

final class CartPoleTest extends TestCase
{
    public function testThePolicyLearnsToBalanceThePole(): void
    {
        [$status, $output] = self::php([
            self::ROOT . '/examples/reinforce-cartpole.php',
            '--updates=30',
            '--steps=200',
        ]);
        $found = preg_match('/^Untrained: ([\d.]+) steps.*^Trained: ([\d.]+) steps/ms', $output, $steps);
        self::assertSame([0, 1], [$status, $found], $output);
        self::assertLessThan(40, (float) $steps[1]);
        self::assertGreaterThan(150, (float) $steps[2]);
    }
}

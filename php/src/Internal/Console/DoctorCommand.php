<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Closure;
use Override;
use RuntimeException;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use Talario\Engine;
use Talario\Exception\DeviceException;
use Talario\Internal\Support\Extension;
use Throwable;

/** @internal */
final class DoctorCommand extends Command
{
    /** @var list<string> */
    private array $failures = [];

    #[Override]
    protected function configure(): void
    {
        $this->setName('doctor')->setDescription('Check the installation, and say how to improve it');
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        // Plain lines, because Symfony's tables need mbstring or a polyfill, which a broken installation may lack.
        Terminal::print('Versions');
        foreach (Installation::versions() as $name => $version) {
            Terminal::print(sprintf('  %-9s  %s', $name, $version));
        }
        if (!Extension::isUsable()) {
            self::advise(Extension::remedy());
            throw new RuntimeException(Extension::problem());
        }
        Terminal::section('Settings', Installation::settings());
        Terminal::section('CPU', Installation::processor());
        try {
            $devices = new DeviceSurvey();
        } catch (DeviceException $error) {
            throw new RuntimeException("no device can be used: {$error->getMessage()}", previous: $error);
        }
        Terminal::section('Devices', $devices->report);
        Terminal::section('Self-check', $this->checks($devices->usable));
        self::advise([...$devices->advice, ...Installation::advice()]);
        if ($this->failures !== []) {
            throw new RuntimeException('the self-check failed: ' . implode('; ', $this->failures));
        }
        Terminal::print('', 'All is well.');
        return self::SUCCESS;
    }

    /**
     * @param array<string, bool> $exact whether each device promises the same bits as the CPU
     * @return list<list<string>>
     */
    private function checks(array $exact): array
    {
        // This runs first, since the other checks change the default device.
        $rows = [$this->check('default device', Engine::defaultDevice(...))];
        $check = new SelfCheck();
        foreach ($exact as $device => $isExact) {
            $rows[] = $this->check($device, static fn(): string => $device === 'cpu'
                ? $check->learns($device)
                : $check->agreesWithCpu($device, $isExact && $exact['cpu']));
        }
        return [...$rows, $this->check('save and load', $check->savesAndLoads(...))];
    }

    /**
     * @param Closure(): string $check
     * @return list<string>
     */
    private function check(string $name, Closure $check): array
    {
        try {
            return [$name, 'ok', $check()];
        } catch (Throwable $error) {
            $this->failures[] = "{$name}: {$error->getMessage()}";
            return [$name, 'FAILED', $error->getMessage()];
        }
    }

    /** @param list<string> $advice */
    private static function advise(array $advice): void
    {
        if ($advice !== []) {
            Terminal::print('', 'Advice', ...array_map(static fn(string $line): string => "  {$line}", $advice));
        }
    }
}
